//! Timing that is robust on a busy machine. It uses the thread's own CPU time, runs the contenders
//! in turns, and takes the best sample of each.

use std::time::Duration;

use cpu_time::ThreadTime;

const MIN_ROUNDS: usize = 9;
const MIN_TIME: Duration = Duration::from_secs(1);

/// The best time of each contender, in seconds.
pub(crate) fn race<const N: usize>(contenders: [&dyn Fn(); N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    let (start, mut rounds) = (ThreadTime::now(), 0);
    while rounds < MIN_ROUNDS || start.elapsed() < MIN_TIME {
        for (work, best) in contenders.iter().zip(&mut best) {
            let sample = ThreadTime::now();
            work();
            *best = best.min(sample.elapsed().as_secs_f64());
        }
        rounds += 1;
    }
    best
}
