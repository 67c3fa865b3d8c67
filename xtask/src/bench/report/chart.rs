//! A bar chart of a2akit's lead over the best peer.

use super::number;
use crate::bench::contestant::Role;
use crate::bench::score::Score;

const WIDTH: f64 = 760.0;
const TOP: f64 = 56.0;
const LINE: f64 = 18.0;

/// Where the bars of a lead of 1 end, and how much longer they get when the lead doubles.
const PARITY: f64 = 320.0;
const DOUBLING: f64 = 72.0;

/// Leads outside this range are drawn at its ends.
const SCALE: [f64; 7] = [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0];

/// An SVG image with a bar for each row that has a peer, except the many `shapes`.
pub(in crate::bench) fn chart(scores: &[Score]) -> String {
    let has_peer = |score: &Score| {
        score
            .best_rival()
            .is_some_and(|rival| rival.role == Role::Peer)
    };
    let shown = scores
        .iter()
        .filter(|score| score.row.group() != "shapes" && has_peer(score));
    let leads: Vec<_> = shown
        .filter_map(|score| Some((&score.row.name, score.lead()?)))
        .collect();
    let bottom = TOP + LINE * leads.len() as f64;
    let height = bottom + LINE;

    let mut lines = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="12">"#),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        r#"<text x="16" y="24" font-size="15" font-weight="bold">How many times better a2akit does than the best other Rust library</text>"#.into(),
    ];
    for lead in SCALE {
        let (x, y) = (position(lead), TOP - 6.0);
        lines.push(format!(
            r#"<path d="M{x} {TOP}V{bottom}" stroke="gainsboro"/>"#
        ));
        lines.push(format!(
            r#"<text x="{x}" y="{y}" text-anchor="middle" fill="gray">{lead}x</text>"#
        ));
    }
    for (index, (name, lead)) in leads.into_iter().enumerate() {
        let (middle, end) = (TOP + LINE * (index as f64 + 0.5), position(lead));
        let colour = if lead < 1.0 { "indianred" } else { "steelblue" };
        let (x, y, lead) = (end.max(PARITY) + 6.0, middle + 4.0, number(lead));
        lines.push(format!(r#"<text x="16" y="{y}">{name}</text>"#));
        lines.push(format!(
            r#"<path d="M{PARITY} {middle}H{end}" stroke="{colour}" stroke-width="12"/>"#
        ));
        lines.push(format!(r#"<text x="{x}" y="{y}">{lead}x</text>"#));
    }
    lines.join("\n") + "\n</svg>\n"
}

fn position(lead: f64) -> f64 {
    (PARITY + DOUBLING * lead.clamp(SCALE[0], SCALE[SCALE.len() - 1]).log2()).round()
}
