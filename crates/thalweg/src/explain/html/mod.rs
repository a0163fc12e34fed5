//! A plan as one page that needs nothing else. It has no script, and its policy allows none.

mod diagram;
mod passes;
mod timeline;

use std::fmt::{self, Display, Write};

use thalweg_sql::ExplainOptions;

use super::figures::milliseconds;
use super::tree::Tree;
use super::{Report, text};

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" ",
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<meta name=\"viewport\" content=\"width=device-width\">\n",
    "<title>Query plan</title>\n<style>\n",
    include_str!("page.css"),
    "</style></head>\n",
);

pub fn render(report: &Report, options: ExplainOptions) -> String {
    let mut page = String::from(HEAD);
    write_body(&mut page, report, options).expect("a string takes any text");
    page
}

fn write_body(page: &mut String, report: &Report, options: ExplainOptions) -> fmt::Result {
    let tree = Tree::new(report, options);
    write!(page, "<body><h1>Query plan</h1><p>Planned in {:.2} ms", milliseconds(report.planning))?;
    match &report.run {
        Some(run) => {
            let peak = thalweg_exec::format_bytes(run.peak_memory);
            write!(page, ", ran in {:.1} ms with {peak} of memory. ", milliseconds(run.time))?;
            writeln!(page, "Rows flow upwards: thicker is more, and redder is slower.</p>")?;
        }
        None => writeln!(page, ". Rows flow upwards: thicker is more, by the estimates.</p>")?,
    }
    diagram::write(page, &tree)?;

    let mut details = text::table(&tree, report.run.is_some());
    if let Some(run) = &report.run {
        timeline::write(page, &tree, run)?;
        details.extend(text::summary(report, run));
    }
    passes::write(page, report)?;
    writeln!(page, "<h2>Operators</h2><pre>{}</pre>", Text(&details.join("\n")))?;
    if options.memo {
        writeln!(page, "<h2>Memo</h2><pre>{}</pre>", Text(&report.trace.memo))?;
    }
    write!(page, "</body></html>")
}

/// Text for an element or a quoted attribute. All that is not our own goes through it.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}
