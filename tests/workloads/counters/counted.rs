// SPDX-License-Identifier: BSD-2-Clause
// Counts, stops itself, and when continued exits with no more counted.
use std::hint::black_box;

extern "C" {
    fn raise(signal: i32) -> i32;
    fn exit(status: i32) -> !;
}

const SIGSTOP: i32 = 19;

#[no_mangle]
#[inline(never)]
fn work(n: u64) -> u64 {
    if n % 3 == 0 { n / 3 } else { n + 1 }
}

fn main() {
    let callee: fn(u64) -> u64 = black_box(work);
    for n in 0..1237 {
        black_box(callee(n));
    }
    unsafe {
        raise(SIGSTOP);
        exit(0);
    }
}
