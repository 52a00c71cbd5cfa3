//! Draws each workload's ratio to the best peer as a bar, on a logarithmic scale.

use std::fmt::Write;

const ROW_HEIGHT: usize = 30;
const COLORS: [&str; 2] = ["#1f6feb", "#9ec5fe"];

fn get_x(ratio: f64) -> f64 {
    290.0 + 95.0 * ratio.clamp(0.25, 16.0).log2()
}

/// Each row has a name, and the ratios in large and in small chunks.
pub fn render_svg(title: &str, rows: &[(String, [f64; 2])]) -> Result<String, std::fmt::Error> {
    let height = 80 + ROW_HEIGHT * rows.len();
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 720 {height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/><text x='10' y='20' font-size='14'>{title}</text>\n"
    );
    for (at, label) in ["64 KiB chunks", "200-byte messages"].iter().enumerate() {
        let left = 450 + 120 * at;
        writeln!(svg, "<rect x='{left}' y='10' width='11' height='11' fill='{}'/>", COLORS[at])?;
        writeln!(svg, "<text x='{}' y='20'>{label}</text>", left + 15)?;
    }
    for ratio in [0.5, 1.0, 2.0, 4.0, 8.0] {
        let (left, color) = (get_x(ratio), if ratio == 1.0 { "black" } else { "#ddd" });
        writeln!(svg, "<path d='M{left} 36V{}' stroke='{color}'/>", height - 30)?;
        writeln!(svg, "<text x='{left}' y='{}' text-anchor='middle'>{ratio}x</text>", height - 14)?;
    }
    for ((name, ratios), top) in rows.iter().zip((44..).step_by(ROW_HEIGHT)) {
        writeln!(svg, "<text x='10' y='{}'>{name}</text>", top + 16)?;
        for ((&ratio, color), top) in ratios.iter().zip(COLORS).zip([top, top + 12]) {
            let (left, right) = (get_x(ratio.min(1.0)), get_x(ratio.max(1.0)));
            writeln!(svg, "<rect x='{left:.0}' y='{top}' width='{:.0}' height='11' fill='{color}'/>", right - left)?;
            writeln!(svg, "<text x='{:.0}' y='{}' font-size='10'>{ratio:.1}</text>", right + 4.0, top + 9)?;
        }
    }
    Ok(svg + "</svg>\n")
}
