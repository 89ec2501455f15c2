//! The steps that turn one sequence into another.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

/// After `limit`, a coarser answer will do.
pub fn differences<T: Hash + Eq>(old: &[T], new: &[T], limit: Duration) -> Vec<DiffOp> {
    // Numbers compare quickly, and the algorithm, which is large, is then compiled only once.
    let mut numbers: HashMap<&T, usize> = HashMap::new();
    let mut number = |item| {
        let next = numbers.len();
        *numbers.entry(item).or_insert(next)
    };
    let old: Vec<usize> = old.iter().map(&mut number).collect();
    let new: Vec<usize> = new.iter().map(&mut number).collect();
    capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + limit))
}
