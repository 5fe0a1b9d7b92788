//! A chart as SVG. Places are percentages, so it fits any width while its text and dots keep their size.

use maud::{Markup, html};

use super::axis::Axis;
use crate::stats::Estimate;

pub struct Point {
    pub x: f64,
    pub estimate: Estimate,
    /// A CSS class.
    pub kind: &'static str,
    pub title: String,
}

/// Something that happened, marked along the top.
pub struct Event {
    pub x: f64,
    pub kind: &'static str,
    pub symbol: String,
    pub title: String,
    pub link: Option<String>,
}

#[derive(Default)]
pub struct Chart {
    pub description: String,
    pub is_small: bool,
    /// Joined by a line, with their intervals as a band.
    pub line: Vec<Point>,
    /// With their intervals as bars.
    pub dots: Vec<Point>,
    pub joins_dots: bool,
    /// These are never joined.
    pub loose_dots: Vec<Point>,
    pub events: Vec<Event>,
    pub has_zero: bool,
    pub label_of: Option<Box<dyn Fn(f64) -> String>>,
}

impl Chart {
    pub fn render(&self) -> Markup {
        let points = || self.line.iter().chain(&self.loose_dots).chain(&self.dots);
        let across = Axis::over(points().map(|point| point.x).chain(self.events.iter().map(|event| event.x)));
        // The interval of two or three games is so wide that it would flatten everything else, so it is cut off.
        let means = Axis::over(points().map(|point| point.estimate.mean));
        let is_within_reason =
            |end: &f64| points().count() < 4 || (end - means.0.midpoint(means.1)).abs() < 1.5 * (means.1 - means.0);
        let ends =
            points().flat_map(|point| [point.estimate.low, point.estimate.high]).flatten().filter(is_within_reason);
        let up = Axis::over(points().map(|point| point.estimate.mean).chain(ends).chain(self.has_zero.then_some(0.0)));
        let top = if self.events.is_empty() { 5.0 } else { 16.0 };
        let (x, y) =
            (|value: f64| 2.0 + 96.0 * across.share(value), |value: f64| 96.0 - (96.0 - top) * up.share(value));
        let percent = |place: f64| format!("{place:.2}%");
        let path = |corners: Vec<(f64, f64)>| {
            corners.iter().map(|&(at, value)| format!("{:.2},{:.2} ", x(at), y(value))).collect::<String>()
        };
        let means_of = |points: &[Point]| path(points.iter().map(|point| (point.x, point.estimate.mean)).collect());
        let highs = self.line.iter().filter_map(|point| Some((point.x, point.estimate.high?)));
        let band = path(
            highs.chain(self.line.iter().rev().filter_map(|point| Some((point.x, point.estimate.low?)))).collect(),
        );
        let ticks = up.ticks();
        html! {
            @if let Some(base) = ticks.base { p.note { "The axis counts from " (base) "." } }
            svg.chart.small[self.is_small] role="group" aria-label=(self.description) {
                @for (tick, label) in ticks.labels {
                    line.grid.zero[tick == 0.0 && self.has_zero] x1="0" x2="100%" y1=(percent(y(tick))) y2=(percent(y(tick))) {}
                    text.tick x="-8" y=(percent(y(tick))) dy="4" text-anchor="end" { (label) }
                }
                @if let Some(label_of) = &self.label_of {
                    @for (at, anchor) in [(across.0, "start"), (across.1, "end")] {
                        text.tick x=(percent(x(at))) y="100%" dy="14" text-anchor=(anchor) { (label_of(at)) }
                    }
                }
                svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                    polygon.band points=(band) {}
                    polyline.games points=(means_of(&self.line)) {}
                    @if self.joins_dots { polyline.joined points=(means_of(&self.dots)) {} }
                }
                @for event in &self.events {
                    @let at = percent(x(event.x));
                    @let mark = html! { text x=(at) y=(if event.link.is_some() { "26" } else { "10" }) { (event.symbol) } };
                    g class={ "event " (event.kind) } {
                        title { (event.title) }
                        line x1=(at) x2=(at) y1=(if event.link.is_some() { "30" } else { "14" }) y2="100%" {}
                        // The list of attempts has the same links, so the keyboard need not stop at each.
                        @if let Some(link) = &event.link { a href=(link) tabindex="-1" { title { (event.title) } (mark) } } @else { (mark) }
                    }
                }
                @for point in points() {
                    @let at = percent(x(point.x));
                    g class={ "point " (point.kind) } {
                        title { (point.title) }
                        @if let Some((low, high)) = point.estimate.low.zip(point.estimate.high) {
                            line x1=(at) x2=(at) y1=(percent(y(low))) y2=(percent(y(high))) {}
                        }
                        circle cx=(at) cy=(percent(y(point.estimate.mean))) r="4" {}
                    }
                }
            }
        }
    }
}
