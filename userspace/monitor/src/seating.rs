//! Keeps workers off each other's cores. Some kernels would leave two on one core for a whole run, with the next idle.

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// Confines this thread to its share of the cores that it may use. With fewer cores than workers it keeps them all.
pub fn take_seat(worker: usize, workers: usize) {
    if let Some(share) = sched_getaffinity(None).ok().and_then(|allowed| share(&allowed, worker, workers)) {
        // Should this fail, the kernel still runs it somewhere.
        let _ = sched_setaffinity(None, &share);
    }
}

fn share(allowed: &CpuSet, worker: usize, workers: usize) -> Option<CpuSet> {
    let mut share = CpuSet::new();
    let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    cores.skip(worker).step_by(workers).for_each(|core| share.set(core));
    (allowed.count() as usize >= workers).then_some(share)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_allowed_cores_are_dealt_out_if_each_worker_gets_one() {
        let mut allowed = CpuSet::new();
        for core in [1, 4, 5] {
            allowed.set(core);
        }
        let cores = |worker, workers| {
            share(&allowed, worker, workers).map(|set| (0..8).filter(|&core| set.is_set(core)).collect::<Vec<_>>())
        };
        assert_eq!([cores(0, 2), cores(1, 2), cores(0, 1)], [vec![1, 5], vec![4], vec![1, 4, 5]].map(Some));
        assert_eq!(cores(0, 4), None);
    }
}
