(module
  (func (export "spin") (param $left i32) (result i32) (local $sum i32)
    (loop $again
      (local.set $sum (i32.rem_u (i32.add (i32.mul (local.get $sum) (i32.const 31)) (local.get $left))
                                 (i32.const 65521)))
      (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (local.get $sum)))
