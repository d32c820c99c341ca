<?php
namespace Shop;

function price($item)
{
    if ($item % 7 == 0)
        return $item * 2;
    if ($item % 5 == 0)
        return $item / 4;
    return $item + 1;
}

// It writes the stack of its callers, as debug_backtrace() has it, and is then sampled.
function traceAndSpin()
{
    $calls = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
    $frames = [];
    foreach ($calls as $i => $call) {
        $caller = $calls[$i + 1] ?? ['function' => $call['file']];
        $name = isset($caller['class']) ? "$caller[class]::$caller[function]" : $caller['function'];
        $frames[] = $name . ':' . ($call['line'] ?? 0);
    }
    file_put_contents('traces', implode(';', array_reverse($frames)) . "\n", FILE_APPEND);
    for ($end = hrtime(true) + 3_000_000, $sum = 0; hrtime(true) < $end;) {
        for ($i = 0; $i < 1000; $i++)
            $sum = ($sum * 31 + $i) % 65521;
    }
}

class Cart
{
    public static $tracing = false;

    public function total($count)
    {
        $discount = function ($amount) {
            for ($i = 0, $sum = 0; $i < 3; $i++)
                $sum += $amount;
            return $sum;
        };
        for ($item = 0, $sum = 0; $item < $count; $item++) {
            $sum += price($item);
            if ($item % 11 == 0)
                $sum -= $discount($item);
            if (self::$tracing && $item % 1500 == 1499)
                traceAndSpin();
        }
        return $sum;
    }

    public static function nested($depth)
    {
        if ($depth % 3 == 1)
            return array_map(fn ($less) => self::nested($less), [$depth - 1])[0];
        if ($depth % 3 == 2)
            return self::lazily($depth - 1)->current();
        return $depth ? self::nested($depth - 1) : (new Cart)->total(3000);
    }

    private static function lazily($depth)
    {
        yield self::nested($depth);
    }
}

// Functions that are new to the JIT, with many branches and so many side traces.
function generate($number)
{
    $file = "made$number.php";
    $tests = '';
    for ($i = 2; $i < 12; $i++)
        $tests .= "if (\$n % $i == 0)\n\$sum += \\Shop\\price(\$n + $i);\n";
    if (!is_file($file))
        file_put_contents($file, "<?php function made$number() {
            for (\$n = 0, \$sum = 0; \$n < 200000; \$n++) {\n$tests} return \$sum; }");
    require_once getcwd() . "/$file";
    for ($i = 0; $i < 10; $i++)
        "made$number"();
}

function obey($order, $number)
{
    Cart::$tracing = $order === 'trace';
    if ($order === 'generate')
        generate($number);
    elseif ($order === 'reset')
        opcache_reset();
    for ($round = 0; in_array($order, ['run', 'trace']) && $round < $number; $round++)
        Cart::nested($round % 9);
}
