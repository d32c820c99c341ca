<?php
// Each line of input is an order and a number, and is answered with "done". Under FPM the query is.
namespace Shop;

require_once __DIR__ . '/orders.php';

if (PHP_SAPI !== 'cli') {
    obey(...explode(' ', $_GET['order']));
    echo 'done ', getmypid(), "\n";
    return;
}
echo "running\n";
while ($line = fgets(STDIN)) {
    obey(...explode(' ', trim($line)));
    echo "done\n";
}
