%% Compiled once for each value of the macro NAME.
-module(?NAME).
-export([run/1]).

run(Rounds) -> spin(Rounds, 1).

spin(0, Sum) -> Sum;
spin(Left, Sum) -> spin(Left - 1, (Sum * 31 + Left) band 16#ffffff).
