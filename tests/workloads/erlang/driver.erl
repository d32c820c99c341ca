%% Takes orders on standard input, and says "done" after each: run MODULE, load MODULE, purge MODULE.
-module(driver).
-export([main/0]).

main() ->
    early:run(10),
    io:format("running~n"),
    serve().

serve() ->
    case io:get_line("") of
        eof ->
            halt();
        Line ->
            [Order, Module] = string:lexemes(Line, " \n"),
            obey(Order, list_to_atom(Module)),
            io:format("done~n"),
            serve()
    end.

obey("run", Module) -> Module:run(60000000);
obey("load", Module) -> {module, Module} = code:load_file(Module);
obey("purge", Module) -> true = code:delete(Module), code:purge(Module).
