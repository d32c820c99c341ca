<?php
function spin(int $rounds): int
{
    for ($i = 0, $sum = 0; $i < $rounds; $i++)
        $sum = ($sum * 31 + $i) % 65521;
    return $sum;
}
spin(100000);
echo "running\n";
fgets(STDIN);
spin(60000000);
echo "done\n";
fgets(STDIN);
