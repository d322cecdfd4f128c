//! The geometry of a plot of one count over time.

use serde::Serialize;
use std::fmt::Write;

const WIDTH: f64 = 340.0;
const HEIGHT: f64 = 150.0;

/// A step line with its axes, in the coordinates of an SVG.
#[derive(Debug, Serialize)]
pub(super) struct Plot {
    title: &'static str,
    last: u64,
    width: f64,
    height: f64,
    path: String,
    /// What follows each number on the time axis.
    unit: &'static str,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
}

#[derive(Debug, PartialEq, Serialize)]
struct Tick {
    at: f64,
    value: u64,
}

impl Plot {
    /// The plot of `points`, each a time in seconds and a count; `None` if there are none.
    pub fn new(title: &'static str, points: &[(f64, u64)]) -> Option<Plot> {
        let &(seconds, last) = points.last()?;
        let (unit, per_unit) = match seconds {
            ..=300.0 => (" s", 1.0),
            ..=18_000.0 => (" min", 60.0),
            _ => (" h", 3600.0),
        };
        let span = (seconds / per_unit).max(1.0);
        let most = points.iter().map(|&(_, count)| count).max()?.max(1);
        let top = most.next_multiple_of(round_step(most as f64)) as f64;
        let x = |time: f64| (time / span * WIDTH).round();
        let y = |count: f64| (HEIGHT - count / top * HEIGHT).round();

        let mut path = format!("M0 {HEIGHT}");
        let mut corners: Vec<(f64, f64)> =
            points.iter().map(|&(time, count)| (x(time / per_unit), y(count as f64))).collect();
        corners.dedup();
        for (x, y) in corners {
            _ = write!(path, "H{x}V{y}");
        }
        let (x_ticks, y_ticks) = (ticks(span, span, x), ticks(top, most as f64, y));
        Some(Plot { title, last, width: WIDTH, height: HEIGHT, path, unit, x_ticks, y_ticks })
    }
}

fn ticks(end: f64, range: f64, place: impl Fn(f64) -> f64) -> Vec<Tick> {
    let values = (0..=end as u64).step_by(round_step(range) as usize);
    values.map(|value| Tick { at: place(value as f64), value }).collect()
}

/// The least of 1, 2, 5, 10, 20 and so on that divides `range` into at most five parts.
fn round_step(range: f64) -> u64 {
    let mut steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    steps.find(|&step| step as f64 * 5.0 >= range).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_climbs_in_steps_between_round_ticks() {
        let plot = Plot::new("findings", &[(0.0, 0), (300.0, 4), (300.1, 4), (600.0, 7)]).unwrap();
        assert_eq!(plot.path, "M0 150H0V150H170V75H340V19");
        assert_eq!(plot.unit, " min");
        let values = |ticks: &[Tick]| ticks.iter().map(|it| it.value).collect::<Vec<_>>();
        assert_eq!(values(&plot.x_ticks), [0, 2, 4, 6, 8, 10]);
        assert_eq!(values(&plot.y_ticks), [0, 2, 4, 6, 8]);
    }

    #[test]
    fn a_campaign_of_no_length_divides_by_nothing() {
        assert_eq!(Plot::new("findings", &[(0.0, 0)]).unwrap().path, "M0 150H0V150");
        assert!(Plot::new("findings", &[]).is_none());
    }
}
