//! What the kernel has counted of a process's time.

use std::fs;
use std::time::Duration;

use crate::sandbox::protocol::TimeUsed;

/// The unit of `/proc/PID/stat` on every processor that we run on.
const TICKS_A_SECOND: f64 = 100.0;

/// In seconds, with all that those children had waited for.
pub fn cpu_of_ended_children() -> f64 {
    // SAFETY: the struct is plain integers.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: the call writes only that struct.
    unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

/// Of all a process's threads, to the nanosecond. None once it has gone.
pub fn cpu_clock(pid: i32) -> Option<Duration> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call writes only the value that it is given.
    let is_read =
        unsafe { libc::clock_getcpuclockid(pid, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0 };
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// A running process's own time, and that of the children that it has waited for.
pub fn time_of(pid: i32) -> Option<TimeUsed> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let ticks: f64 = after_name.split_whitespace().skip(11).take(4).flat_map(str::parse::<f64>).sum();
    let nanoseconds_waited = |thread: fs::DirEntry| -> Option<f64> {
        fs::read_to_string(thread.path().join("schedstat")).ok()?.split_whitespace().nth(1)?.parse().ok()
    };
    let waited: f64 = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten().filter_map(nanoseconds_waited).sum();
    Some(TimeUsed { on_cpu: ticks / TICKS_A_SECOND, waiting: waited / 1e9 })
}
