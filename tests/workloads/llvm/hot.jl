# Compiles `early` at once, and `late` when a line comes.
@noinline function early(n)
    total = 0.0
    for i in 1:n
        total += sqrt(total + i)
    end
    total
end

@noinline function late(n)
    total = 1.0
    for i in 1:n
        total += sqrt(total * i)
    end
    total
end

say(word) = (println(word); flush(stdout))

Base.invokelatest(early, 1)
# A backtrace makes Julia inflate the objects that are in it.
@noinline traced() = length(stacktrace())
Base.invokelatest(traced)
say("running")
readline()
Base.invokelatest(early, 30_000_000)
Base.invokelatest(late, 30_000_000)
say("done")
readline()
