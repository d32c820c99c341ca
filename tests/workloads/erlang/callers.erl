%% Takes orders on standard input, and says "done" after each: traces, stale, or compile.
-module(callers).
-export([main/0, dense/1, guarded/1, inbox/0]).

main() ->
    erlang:system_flag(backtrace_depth, 64),
    {ok, Forms} = epp:parse_file("callers.erl", []),
    {ok, _, _} = compile:forms(Forms),
    io:format("running~n"),
    serve(Forms).

serve(Forms) ->
    Order = string:trim(io:get_line("")),
    {_, Monitor} = spawn_monitor(fun() -> obey(Order, Forms), ok end),
    receive {'DOWN', Monitor, _, _, Reason} -> normal = Reason end,
    io:format("done~n"),
    serve(Forms).

obey("traces", Forms) ->
    put(traces, []),
    [dense(N) || N <- lists:seq(1, 9)],
    [?MODULE:guarded(Way) || Way <- [return, throw, error]],
    apply(?MODULE, inbox, []),
    library(Forms),
    ok = file:write_file("traces", get(traces));
obey("stale", _) ->
    alternate(5000000, 0);
obey("compile", Forms) ->
    [{ok, _, _} = compile:forms(Forms) || _ <- lists:seq(1, 30)].

%% Notes its callers, unless the trace has no room for all, and then spins.
point() ->
    {_, [_ | Trace]} = process_info(self(), current_stacktrace),
    case length(Trace) < 60 of
        true ->
            Frames = [spell(Frame) || Frame <- lists:reverse(Trace)],
            put(traces, [lists:join(";", Frames), "\n" | get(traces)]),
            spin(1500000, 1) + 1;
        false ->
            0
    end.

spell({Module, Function, Arity, Place}) ->
    io_lib:format("~w:~w/~w:~w", [Module, Function, Arity, proplists:get_value(line, Place, 0)]).

spin(0, Sum) -> Sum;
spin(Left, Sum) -> spin(Left - 1, (Sum * 31 + Left) band 16#ffffff).

%% A jump table, with frames of several sizes behind it.
dense(1) -> point() + 1;
dense(2) -> {point(), point()};
dense(3) -> {point(), point(), point()};
dense(4) -> error_free;
dense(5) -> [point() | dense(1)];
dense(6) -> {dense(2), point(), dense(3), point()};
dense(7) -> lists:map(fun(_) -> point() end, [a, b, c]);
dense(N) -> N + point().

%% Exception handlers, which no jump leads to.
guarded(Way) ->
    Before = point(),
    try leave(Way) of
        _ -> Before + point()
    catch
        throw:_ -> Before + point() + point();
        error:_ -> {catch leave(throw), Before, point()}
    after
        point()
    end.

leave(return) -> point() + 1;
leave(throw) -> throw(point());
leave(error) -> error(point()).

inbox() ->
    self() ! first,
    First = receive first -> point() end,
    receive never -> 0 after 1 -> First + point() end.

%% Callers in OTP's own code.
library(Forms) ->
    Now = fun(Every) -> erlang:unique_integer([monotonic]) rem Every =:= 0 andalso point() end,
    [erl_parse:map_anno(fun(Anno) -> Now(20), Anno end, F) || {function, _, _, _, _} = F <- Forms],
    lists:sort(fun(A, B) -> Now(100), A =< B end, [N * 37 rem 101 || N <- lists:seq(1, 200)]),
    Tree = gb_trees:from_orddict([{N, N} || N <- lists:seq(1, 100)]),
    gb_trees:map(fun(_, Value) -> Now(10), Value end, Tree),
    {ok, Tokens, _} = erl_scan:string("[try {N, F()} after F() end || N <- [1, 2], F() > -1]."),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    erl_eval:exprs(Expressions, [{'F', fun() -> point() + 1 end}]).

%% nest/1 leaves return addresses where wide/1 then has slots that it has yet to write.
alternate(0, Sum) -> Sum;
alternate(Left, Sum) -> alternate(Left - 1, (Sum + nest(8) + wide(Left)) band 16#ffff).

nest(0) -> 0;
nest(N) -> nest(N - 1) + 1.

wide(N) ->
    {A, B, C, D, E, F} = {N + 1, N * 3, N bxor 5, N * N, N - 7, N bsr 2},
    (same(A) + B + C + D + E + F) band 16#ff.

same(N) -> N.
