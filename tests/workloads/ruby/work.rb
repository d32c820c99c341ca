# Each line of input is an order and a number, and is answered with "done".
def price(item)
  return item * 2 if item % 7 == 0
  item % 5 == 0 ? item / 4 : item + 1
end

# It writes the stack of its callers, as `caller` has it, and is then sampled. Ruby's own methods
# have no line there, since `caller` gives them their callers' places.
def trace_and_spin
  frames = caller_locations(1).map do |call|
    next call.base_label unless OWN.include?(call.base_label)
    "#{call.label.sub(/[\w:]+[#.]/, "")}:#{call.lineno}"
  end
  File.write("traces", frames.reverse.join(";") + "\n", mode: "a")
  finish = Process.clock_gettime(Process::CLOCK_MONOTONIC) + 0.003
  spin while Process.clock_gettime(Process::CLOCK_MONOTONIC) < finish
end

def spin
  i = sum = 0
  sum = (sum * 31 + (i += 1)) & 0xffff while i < 1000
end

class Cart
  def total(count)
    item = sum = 0
    while item < count
      sum += price(item += 1)
      trace_and_spin if $tracing && item % 1500 == 0
    end
    sum
  end

  def self.nested(depth)
    case depth % 3
    when 1 then [depth - 1].sum { |less| nested(less) }
    when 2
      lazily(depth - 1) do |less|
        nested(less)
      end
    else depth > 0 ? nested(depth - 1) : new.total(3000)
    end
  end

  def self.lazily(depth)
    yield depth
  end
end

# Methods that are new to YJIT, and that nothing keeps.
def generate(number)
  tests = (2..40).map { |i| "sum += price(n + #{i}) if n % #{i} == 0" }.join("\n")
  made = Class.new
  made.class_eval("def made#{number}(n)\nsum = 0\n#{tests}\nsum\nend", "made#{number}.rb")
  object, name = made.new, :"made#{number}"
  100_000.times { |n| object.send(name, n) }
end

# Methods in C that call a block: of a module, a class, a nested class, and under an alias.
def through_c(rounds)
  rounds.times do
    Hash.new { |_, key|
      File.open(__FILE__) do |file|
        catch(:out) do
          (1..1).each_with_index do
            { key => 1 }.filter do
              [1].lazy.map do
                File.write("labels", caller_locations.map(&:label).reverse.join("\n"))
                100.times { spin }
              end.force
            end
          end
        end
      end
    }[:key]
  end
end

def obey(order, number)
  $tracing = order == "trace"
  case order
  when "generate" then generate(number)
  when "through_c" then through_c(number)
  when "collect" then 3.times { GC.start }; RubyVM::YJIT.code_gc
  when "thread" then Thread.new { obey("trace", number) }.join
  else number.times { |round| Cart.nested(round % 9) }
  end
end

OWN = %w[<main> obey nested lazily total]
$stdout.sync = true
puts "running"
while (line = $stdin.gets)
  obey(line.split[0], line.split[1].to_i)
  puts "done"
end
