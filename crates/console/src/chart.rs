//! A trend, laid out for drawing. Places are percentages of the plot, so a chart fits any width and its text stays
//! the same size.

use std::time::Duration;

use chrono::SecondsFormat;
use postern_admin::{Period, Totals, Trend, UNSUCCESSFUL};
use postern_domain::Timestamp;

use crate::{form::Form, words};

/// The period, its name in a query, and its label.
pub const PERIODS: [(Period, &str, &str); 4] = [
    (Period::Hour, "hour", "1 hour"),
    (Period::Day, "day", "24 hours"),
    (Period::Week, "week", "7 days"),
    (Period::Month, "month", "30 days"),
];

const PERCENTILES: [(&str, f64); 2] = [("p95", 0.95), ("median", 0.5)];
/// Of its step's width.
const BAR_WIDTH: f64 = 0.68;
/// So that one failure among thousands still shows.
const LEAST_BAR_HEIGHT: f64 = 0.8;
const TIMES_ON_THE_AXIS: usize = 4;

/// A trend, laid out for drawing.
pub struct Charts {
    pub period: Period,
    /// From when the figures count.
    pub since: Timestamp,
    pub totals: Totals,
    pub steps: Vec<ChartStep>,
    pub step_width: f64,
    /// The labels of the two charts' top, middle and bottom lines.
    pub task_scale: [String; 3],
    pub latency_scale: [String; 3],
}

/// One stretch of time in the charts.
pub struct ChartStep {
    pub start: Timestamp,
    pub totals: Totals,
    pub is_labelled: bool,
    pub left: f64,
    pub middle: f64,
    pub bar_left: f64,
    pub bar_width: f64,
    pub bars: Vec<Bar>,
    pub points: Vec<Point>,
}

/// The tasks of one outcome in a step.
pub struct Bar {
    pub outcome: &'static str,
    pub top: f64,
    pub height: f64,
}

/// One series' value in a step.
pub struct Point {
    pub series: &'static str,
    pub top: f64,
    /// The same in the step before, if any task completed then.
    pub previous_top: Option<f64>,
}

pub fn chosen_period(form: &Form) -> Period {
    PERIODS.into_iter().find(|(_, name, _)| form.is("period", name)).map(|(period, ..)| period).unwrap_or_default()
}

impl Charts {
    pub fn new(period: Period, Trend { steps, totals }: Trend) -> Self {
        let milliseconds = |totals: &Totals, share| totals.latency(share).map(|time| time.as_secs_f64() * 1000.0);
        let most_tasks = ceiling(steps.iter().map(|(_, step)| step.tasks() as f64));
        let slowest = ceiling(steps.iter().filter_map(|(_, step)| milliseconds(step, PERCENTILES[0].1)));
        let top = |totals: &Totals, share| milliseconds(totals, share).map(|time| 100.0 - 100.0 * time / slowest);
        let (step_width, steps_per_label) = (100.0 / steps.len() as f64, steps.len().div_ceil(TIMES_ON_THE_AXIS));

        let lay_out = |(index, (start, totals)): (usize, &(Timestamp, Totals))| {
            let point = |(series, share)| {
                let previous_top = steps[..index].last().and_then(|(_, previous)| top(previous, share));
                Some(Point { series, top: top(totals, share)?, previous_top })
            };
            ChartStep {
                start: *start,
                totals: totals.clone(),
                is_labelled: index % steps_per_label == steps_per_label / 2,
                left: index as f64 * step_width,
                middle: (index as f64 + 0.5) * step_width,
                bar_left: (index as f64 + (1.0 - BAR_WIDTH) / 2.0) * step_width,
                bar_width: step_width * BAR_WIDTH,
                bars: stack(totals, most_tasks),
                points: PERCENTILES.into_iter().filter_map(point).collect(),
            }
        };
        let lines = [1.0, 0.5, 0.0];
        Self {
            steps: steps.iter().enumerate().map(lay_out).collect(),
            task_scale: lines.map(|share| words::count(&((most_tasks * share) as u64))),
            latency_scale: lines.map(|share| words::duration(Duration::from_secs_f64(slowest * share / 1000.0))),
            period,
            since: steps.first().map(|(start, _)| *start).unwrap_or_default(),
            totals,
            step_width,
        }
    }

    /// The list of the tasks that ended in the period. More filters may follow.
    pub fn ended_tasks(&self) -> String {
        format!("/tasks?ended_since={}", self.since.to_rfc3339_opts(SecondsFormat::Secs, true))
    }

    /// The same, of those that count as failed.
    pub fn failed_tasks(&self) -> String {
        format!("{}&state={UNSUCCESSFUL}", self.ended_tasks())
    }

    /// Which part of a time labels the axis: its name for the page's script, and its pattern for browsers without one.
    pub fn axis_format(&self) -> (&'static str, &'static str) {
        match self.period {
            Period::Hour | Period::Day => ("clock", "%H:%M UTC"),
            Period::Week | Period::Month => ("day", "%b %-d"),
        }
    }
}

impl ChartStep {
    /// Follows the step's time in its tooltip.
    pub fn summary(&self) -> String {
        let Totals { completed, failed, canceled, .. } = &self.totals;
        let [slow, median] = PERCENTILES.map(|(_, share)| latency(&self.totals, share));
        format!(
            "\n{completed} completed, {failed} failed, {canceled} canceled\nMedian {median}, 95th percentile {slow}"
        )
    }
}

/// The share of tasks that succeeded, rounded down so that it reads 100% only if nothing failed.
pub fn success_rate(totals: &Totals) -> String {
    match (1000 * totals.completed).checked_div(totals.completed + totals.failed) {
        Some(per_mille) => format!("{}%", per_mille as f64 / 10.0),
        None => "–".into(),
    }
}

pub fn latency(totals: &Totals, share: f64) -> String {
    totals.latency(share).map_or_else(|| "–".into(), words::duration)
}

fn stack(totals: &Totals, most_tasks: f64) -> Vec<Bar> {
    let mut top = 100.0;
    let counts = [("completed", totals.completed), ("canceled", totals.canceled), ("failed", totals.failed)];
    let bar = |(outcome, tasks): (_, u64)| {
        let height = (100.0 * tasks as f64 / most_tasks).max(LEAST_BAR_HEIGHT);
        top -= height;
        Bar { outcome, top, height }
    };
    counts.into_iter().filter(|(_, tasks)| *tasks > 0).map(bar).collect()
}

/// A round number that no value exceeds, and whose half is whole.
fn ceiling(values: impl Iterator<Item = f64>) -> f64 {
    let half = values.fold(2.0, f64::max) / 2.0;
    let magnitude = 10f64.powf(half.log10().floor());
    2.0 * (half / magnitude).ceil() * magnitude
}

#[cfg(test)]
mod tests {
    use super::ceiling;

    #[test]
    fn a_scale_ends_on_a_round_number() {
        let tops = [0.0, 3.0, 20.0, 21.0, 1_234.0].map(|most| ceiling([most].into_iter()));
        assert_eq!(tops, [2.0, 4.0, 20.0, 40.0, 1_400.0]);
    }
}
