# Compiles one module before the order on standard input and one after it, and then runs both.
define = fn name ->
  Code.compile_string("""
  defmodule #{name} do
    def spin(0, sum), do: sum
    def spin(left, sum), do: spin(left - 1, :erlang.band(sum * 31 + left, 0xffffff))
  end
  """)
end

define.("Early")
IO.puts("running")
IO.gets("")
define.("Late")
for module <- [Early, Late], do: module.spin(60_000_000, 1)
IO.puts("done")
IO.gets("")
