//! The special functions of libdevice that the `libm` crate lacks.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

/// Newton's method, from a start that it converges from.
fn refine(start: f64, step: impl Fn(f64) -> f64) -> f64 {
    const MOST_STEPS: usize = 60;
    let mut x = start;
    for _ in 0..MOST_STEPS {
        let change = step(x);
        x -= change;
        if change.abs() <= x.abs() * f64::EPSILON {
            break;
        }
    }
    x
}

pub(super) fn inverse_erf(y: f64) -> f64 {
    match y.abs() {
        0.0 => y,
        ..0.5 => refine(y / FRAC_2_SQRT_PI, |x| {
            (libm::erf(x) - y) / FRAC_2_SQRT_PI * libm::exp(x * x)
        }),
        size => inverse_erfc(1.0 - size).copysign(y),
    }
}

pub(super) fn inverse_erfc(y: f64) -> f64 {
    match y {
        0.0 => f64::INFINITY,
        // The logarithm of erfc is nearly a parabola, and does not underflow.
        0.0..=0.5 => refine((-libm::log(y)).sqrt(), |x| {
            let scaled = scaled_erfc(x);
            (x * x + libm::log(y) - libm::log(scaled)) * scaled / FRAC_2_SQRT_PI
        }),
        0.5..1.5 => inverse_erf(1.0 - y),
        1.5..=2.0 => -inverse_erfc(2.0 - y),
        _ => f64::NAN,
    }
}

/// The sum of a series whose terms each follow from the one before, up to its smallest term.
fn series(first: f64, factor: impl Fn(f64) -> f64) -> f64 {
    let (mut sum, mut term) = (first, first);
    for index in 1..200 {
        term *= factor(index.into());
        sum += term;
        if term.abs() <= sum.abs() * f64::EPSILON / 4.0 {
            break;
        }
    }
    sum
}

/// `exp(x²) erfc(x)`.
pub(super) fn scaled_erfc(x: f64) -> f64 {
    match x {
        25.0.. => series(FRAC_2_SQRT_PI / 2.0 / x, |index| (0.5 - index) / (x * x)),
        ..-27.0 => f64::INFINITY,
        // The rounding of the square would be magnified.
        _ => libm::exp(x * x) * libm::erfc(x) * (1.0 + libm::fma(x, x, -(x * x))),
    }
}

/// The modified Bessel function of the first kind, of order 0 or 1.
pub(super) fn modified_bessel(order: u8, x: f64) -> f64 {
    let (size, order) = (x.abs(), f64::from(order));
    let value = match size {
        f64::INFINITY => size,
        30.0.. => {
            let factor =
                |index: f64| ((2.0 * index - 1.0).powi(2) - 4.0 * order) / (8.0 * index * size);
            let root = libm::exp(size / 2.0);
            root * series(1.0, factor) / (2.0 * PI * size).sqrt() * root
        }
        _ => {
            let first = if order == 0.0 { 1.0 } else { size / 2.0 };
            series(first, |index| size * size / (4.0 * index * (index + order)))
        }
    };
    if order == 0.0 {
        value
    } else {
        value.copysign(x)
    }
}
