//! Handing a parser's check to libFuzzer. Only `scripts/fuzz` compiles this.
#![allow(unsafe_code, reason = "libFuzzer is called, and calls back, as C")]

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int};
use std::fs;

type Check<'a> = &'a dyn Fn(&str);

thread_local! {
    /// Points to the `Check` of the run that is going on.
    static CHECK: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
}

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *mut *mut c_char,
        each: extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

/// A panic cannot leave this function, so it aborts, and libFuzzer saves the input.
extern "C" fn check_one(bytes: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer gives so many bytes, and `run` keeps its check alive meanwhile.
    let (bytes, check) =
        unsafe { (std::slice::from_raw_parts(bytes, length), *CHECK.get().cast::<Check>()) };
    check(&String::from_utf8_lossy(bytes));
    0
}

/// Ends the process when the time is up, or at an input that fails or takes ten seconds.
pub fn run(samples: &[&str], seconds: u64, check: Check) {
    let folder = format!("target/fuzz/{}", std::thread::current().name().unwrap());
    fs::create_dir_all(&folder).unwrap();
    for (index, sample) in samples.iter().enumerate() {
        fs::write(format!("{folder}/sample-{index}"), sample).unwrap();
    }
    let line =
        format!("elpis -max_total_time={seconds} -timeout=10 -artifact_prefix={folder}- {folder}");
    let mut words: Vec<*mut c_char> =
        line.split(' ').map(|word| CString::new(word).unwrap().into_raw()).collect();
    let mut count = words.len() as c_int;
    CHECK.set((&raw const check).cast());
    // SAFETY: there are `count` words, which are never freed.
    unsafe { LLVMFuzzerRunDriver(&mut count, &mut words.as_mut_ptr(), check_one) };
}
