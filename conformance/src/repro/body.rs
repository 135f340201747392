//! The statements of one C++ function, in which some ranks do more than others.

use std::collections::BTreeSet;

#[derive(Default)]
pub struct Body {
    lines: Vec<String>,
    depth: usize,
    /// The line on which the outermost open block begins.
    outermost: usize,
    /// The rank whose `if` is open.
    rank: Option<usize>,
    declared: BTreeSet<String>,
}

impl Body {
    /// What follows is for this rank alone, or for all.
    pub fn on(&mut self, rank: Option<usize>) {
        if self.rank != rank {
            if self.rank.take().is_some() {
                self.close("}");
            }
            if let Some(rank) = rank {
                self.open(&format!("if (rank == {rank}) {{"));
            }
            self.rank = rank;
        }
    }

    pub fn line(&mut self, text: &str) {
        self.lines.push(indented(self.depth, text));
    }

    pub fn paragraph(&mut self) {
        self.on(None);
        if self.lines.last().is_some_and(|line| !line.is_empty()) {
            self.lines.push(String::new());
        }
    }

    pub fn open(&mut self, text: &str) {
        self.on(None);
        if self.depth == 0 {
            self.outermost = self.lines.len();
        }
        self.line(text);
        self.depth += 1;
    }

    pub fn close(&mut self, text: &str) {
        self.on(None);
        self.depth -= 1;
        self.line(text);
    }

    /// Gives a variable a value. The variable outlives any block, as handles and buffers must.
    pub fn assign(&mut self, of_type: &str, name: &str, value: &str) {
        let is_new = self.declared.insert(name.to_owned());
        if is_new && self.depth == 0 {
            return self.line(&format!("auto {name} = {value};"));
        }
        if is_new {
            self.lines.insert(self.outermost, indented(0, &format!("{of_type} {name};")));
            self.outermost += 1;
        }
        self.line(&format!("{name} = {value};"));
    }

    pub fn finish(mut self) -> String {
        self.on(None);
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }
}

/// A long statement is broken after commas that lie outside its strings.
fn indented(depth: usize, text: &str) -> String {
    let margin = "    ".repeat(depth + 1);
    let (mut lines, mut current) = (String::new(), margin.clone());
    let (mut in_string, mut is_escaped) = (false, false);
    let can_break = |c| {
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        c == ',' && !in_string
    };
    for piece in text.split_inclusive(can_break) {
        if current.len() + piece.len() > 100 && current != margin {
            lines += &format!("{current}\n");
            current = format!("{margin}    {}", piece.trim_start());
        } else {
            current += piece;
        }
    }
    lines + &current
}
