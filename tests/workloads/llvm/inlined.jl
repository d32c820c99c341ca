# Each line of input runs main -> [drive] -> work -> [blend] -> [scramble]. Those are inlined.
@inline scramble(total, value) = div(div(~total, value | 0x1), value | 0x3) * total

@inline function blend(total, value)
    total = scramble(total, value + 0x2)
    scramble(total + value, xor(value, 0x5))
end

@noinline function work(rounds)
    total = UInt(1)
    for i in UInt(1):rounds
        total = blend(total, i)
    end
    total
end

@inline drive(rounds) = work(rounds) + 0x1

function main()
    println("running")
    while !isempty(readline())
        println("done ", drive(UInt(30_000_000)))
    end
end

main()
