//! The search itself, over positions in a list. No I/O.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Old,
    New,
    Skip,
}

/// Moves `old` and `new` together, until all that lies between them was skipped.
pub(super) fn narrow<E>(
    mut old: usize,
    mut new: usize,
    mut ask: impl FnMut(usize) -> Result<Answer, E>,
) -> Result<(usize, usize), E> {
    let mut asked = vec![old, new];
    loop {
        // Probing the middle of the widest gap escapes a range of skips in few steps.
        let gaps = asked.windows(2).enumerate();
        let widest = gaps
            .filter(|(_, gap)| old <= gap[0] && gap[1] <= new && gap[1] - gap[0] > 1)
            .max_by_key(|(_, gap)| gap[1] - gap[0]);
        let Some((index, gap)) = widest else {
            return Ok((old, new));
        };
        let middle = gap[0].midpoint(gap[1]);
        asked.insert(index + 1, middle);
        match ask(middle)? {
            Answer::Old => old = middle,
            Answer::New => new = middle,
            Answer::Skip => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// The bounds, and how many questions they took.
    fn search(answers: &[Answer]) -> ((usize, usize), usize) {
        let mut questions = 0;
        let Ok(bounds) = narrow(0, answers.len() - 1, |position| {
            questions += 1;
            Ok::<_, Infallible>(answers[position])
        });
        (bounds, questions)
    }

    #[test]
    fn halves() {
        let answers = [vec![Answer::Old; 700], vec![Answer::New; 325]].concat();
        assert_eq!(search(&answers), ((699, 700), 10));
    }

    #[test]
    fn does_not_walk_through_a_broken_stretch() {
        let mut answers = [vec![Answer::Old; 900], vec![Answer::New; 100]].concat();
        answers[400..600].fill(Answer::Skip);
        let (bounds, questions) = search(&answers);
        assert_eq!(bounds, (899, 900));
        assert!(questions <= 12, "{questions}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn finds_the_tightest_bounds(
            old in prop::collection::vec(prop::sample::select(&[Answer::Old, Answer::Skip]), 0..30),
            new in prop::collection::vec(prop::sample::select(&[Answer::New, Answer::Skip]), 0..30),
        ) {
            let answers = [vec![Answer::Old], old, new, vec![Answer::New]].concat();
            let last_old = answers.iter().rposition(|answer| *answer == Answer::Old).unwrap();
            let first_new = answers.iter().position(|answer| *answer == Answer::New).unwrap();
            let (bounds, questions) = search(&answers);
            prop_assert_eq!(bounds, (last_old, first_new));
            prop_assert!(questions <= answers.len() - 2);
        }
    }
}
