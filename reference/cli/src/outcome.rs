//! What a salvage or a repair keeps and loses, in words.

use bp5::ArrayOrder;
use bp5::salvage::{Missing, Report, What};

use crate::terminal::Terminal;
use crate::words::{self, Folded, counted};

#[derive(clap::Args)]
pub struct Order {
    /// If the header of md.idx is lost: the writer was column-major, as Fortran and Julia are
    #[arg(long)]
    column_major: bool,
}

impl Order {
    pub fn assumed(&self) -> ArrayOrder {
        if self.column_major { ArrayOrder::ColumnMajor } else { ArrayOrder::RowMajor }
    }
}

/// Each loss with its cause, and then their sum.
pub fn losses(out: &mut Terminal, report: &Report) {
    let (mut folded, mut lost) = (Folded::new(), Vec::new());
    for (step, reason) in &report.lost {
        folded.add(
            words::likeness(reason),
            Some(*step),
            format_args!("lost step {step}: {reason}"),
        );
        words::add_step(&mut lost, *step);
    }
    folded.lines().for_each(|line| out.line(line));
    for Missing { step, what, reason, .. } in &report.missing {
        let what = match what {
            What::Variable(name) => format!("{name:?}"),
            What::Blocks(name, blocks) => {
                format!("of {name:?}, {}", words::numbered("block", blocks))
            }
            What::Statistics(name, blocks) => format!(
                "of {name:?}, the statistics of {}, whose data is kept unverified",
                words::numbered("block", blocks)
            ),
            What::Rank(rank) => format!("all that rank {rank} wrote"),
            What::Attributes => "attributes that it set".into(),
            _ => "a part".into(),
        };
        out.line(format_args!("missing from step {step}: {what}: {reason}"));
    }
    if let Some(reason) = &report.uncounted {
        out.line(format_args!("lost any later steps: {reason}"));
    }
    if !lost.is_empty() || !report.missing.is_empty() || report.uncounted.is_some() {
        out.line("");
    } else if report.kept_steps() > 0 {
        out.line("No committed step was lost.");
    }
    if !lost.is_empty() {
        out.line(format_args!(
            "Lost {}: {}.",
            counted(report.lost.len(), "step"),
            words::runs(&lost)
        ));
    }
}

/// How the steps that are kept differ from what they were.
pub fn consequences(out: &mut Terminal, report: &Report) {
    let mut partial = Vec::new();
    report.missing.iter().for_each(|missing| words::add_step(&mut partial, missing.step));
    for (title, steps) in [
        ("Kept only in part", &partial),
        ("Left in place with attributes and no variables", &report.empty),
        ("Index records worked out from md.0", &report.rebuilt),
    ] {
        if !steps.is_empty() {
            out.line(format_args!("{title}: {}.", words::steps(steps)));
        }
    }
    let renamed: Vec<_> =
        report.renamed_attributes.iter().map(|(old, new)| format!("{old} as {new}")).collect();
    names(out, "Variables that are in no kept step", &report.vanished);
    names(out, "Attributes of lost steps, now set in a kept one", &report.moved_attributes);
    names(out, "Attributes whose last change is lost", &report.stale_attributes);
    names(
        out,
        "Attributes that change their type, whose later values go by another name",
        &renamed,
    );
    if report.may_lack_attributes {
        out.line("Any attribute that an unreadable step set is missing, or has its older value.");
    }
    let stand_in =
        |(step, iteration): &(usize, u64)| format!("step {step} as iteration {iteration}");
    names(
        out,
        "Steps whose openPMD iteration is lost, and which show as an empty one with an unused number",
        &Vec::from_iter(report.stand_in_iterations.iter().map(stand_in)),
    );
    if report.is_no_longer_openpmd {
        out.line(
            "openPMD-api will not open this: /openPMD and the series' other attributes are lost. ADIOS2 and bp5 read its variables.",
        );
    }
    if report.unflattened {
        out.line(
            "The dataset showed its steps as one. They are now apart, as that would have holes.",
        );
    }
    match report.assumed_array_order {
        Some(ArrayOrder::RowMajor) => out.line(
            "The header is lost, so arrays are taken to be row-major. For Fortran or Julia, pass --column-major.",
        ),
        Some(order) => out.line(format_args!("The header is lost, so arrays are taken to be {order}.")),
        None => {}
    }
}

fn names(out: &mut Terminal, title: &str, names: &[String]) {
    const SHOWN: usize = 20;
    if !names.is_empty() {
        let more = match names.len().saturating_sub(SHOWN) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        out.line(format_args!("{title}: {}{more}.", names[..names.len().min(SHOWN)].join(", ")));
    }
}
