//! Classes, combinations and reductions of test data.

use std::collections::BTreeSet;

use wirejudge_generate::data::{classes, combinations, reductions, smaller_numbers};

#[test]
fn classes_tile_the_range_and_end_where_the_kind_changes() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let most = u64::MAX >> rng.u32(..64);
        let (threshold, cut) = (rng.u64(1..=most), rng.u64(..));
        let found = classes(most, [cut], |number| number >= threshold);
        assert_eq!((*found[0].start(), *found[found.len() - 1].end()), (0, most));
        assert!(found.windows(2).all(|pair| pair[0].end() + 1 == *pair[1].start()));
        let starts: BTreeSet<u64> = found.iter().map(|class| *class.start()).collect();
        assert_eq!(starts, [0, threshold, cut].into_iter().filter(|&start| start <= most).collect());
    }
}

#[test]
fn combinations_hold_every_pair() {
    let levels = [3, 1, 12, 2];
    let rows = combinations(&levels, 2).unwrap();
    for (a, b) in (0..4).flat_map(|a| (0..a).map(move |b| (a, b))) {
        assert_eq!(rows.iter().map(|row| (row[a], row[b])).collect::<BTreeSet<_>>().len(), levels[a] * levels[b]);
    }
    assert_eq!(combinations(&[2], 2).unwrap().len(), 2);
}

#[test]
fn taking_the_first_that_fails_ends_at_the_cause() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let cause: BTreeSet<u32> = (0..rng.u32(1..4)).map(|_| rng.u32(..200)).collect();
        let mut items: Vec<u32> = (0..200).collect();
        while let Some(fewer) =
            reductions(&items).into_iter().find(|fewer| cause.iter().all(|item| fewer.contains(item)))
        {
            items = fewer;
        }
        assert_eq!(items, Vec::from_iter(cause));

        let mut number = rng.u64(..);
        let threshold = rng.u64(..=number);
        while let Some(smaller) = smaller_numbers(number).into_iter().find(|&smaller| smaller >= threshold) {
            number = smaller;
        }
        assert_eq!(number, threshold);
    }
}
