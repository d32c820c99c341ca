def spin(rounds)
  i = sum = 0
  sum = (sum * 31 + (i += 1)) & 0xffff while i < rounds
  sum
end
$stdout.sync = true
100.times { spin(100) }
puts "running"
gets
1000.times { spin(100_000) }
puts "done"
gets
