//! Puts a user's text into a `//` comment so that it stays a comment.

/// The most characters of a user's text that one comment holds.
const LENGTH: usize = 100;

/// One line of plain text that no preprocessor joins to the next.
pub fn comment_text(text: &str) -> String {
    let is_safe = |c: char| c.is_ascii_graphic() || c.is_alphanumeric();
    let mut chars = text.trim().chars().map(|c| if is_safe(c) { c } else { ' ' });
    let mut line: String = chars.by_ref().take(LENGTH).collect();
    if chars.next().is_some() {
        line.push_str("...");
    }
    // A last backslash, which the trigraph `??/` also spells, would swallow the next line.
    let line = line.trim_end();
    if line.ends_with('\\') || line.ends_with("??/") { format!("{line} .") } else { line.into() }
}
