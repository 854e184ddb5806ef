//! What the manual says of a built-in name.

const PAGES: [&str; 3] = [
    include_str!("../../../../../spec/language.md"),
    include_str!("../../../../../spec/matrix.md"),
    include_str!("../../../../../spec/maths.md"),
];

/// The words of the code in a piece of Markdown.
fn code_words(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2).flat_map(|code| code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
}

/// The lines outside blocks of code.
fn lines(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

/// Each row of a table, as its first cell and the others, which are named for their columns if there are several.
fn rows(page: &str) -> Vec<(String, String)> {
    let cells = |line: &str| {
        line.replace("\\|", "¦")
            .trim_matches('|')
            .split('|')
            .map(|cell| cell.trim().replace('¦', "|"))
            .collect::<Vec<_>>()
    };
    let (lines, mut rows) = (lines(page).collect::<Vec<_>>(), Vec::new());
    for table in lines.split(|line| !line.starts_with('|')).filter(|table| table.len() > 2) {
        let columns = cells(table[0]);
        for row in table[2..].iter().map(|line| cells(line)) {
            let named = |(cell, column): (&String, &String)| {
                if row.len() > 2 { format!("{column}: {cell}") } else { cell.clone() }
            };
            let others: Vec<String> =
                row.iter().zip(&columns).skip(1).filter(|(cell, _)| !cell.is_empty()).map(named).collect();
            rows.push((row[0].clone(), others.join(". ")));
        }
    }
    rows
}

/// A link to another page would lead nowhere.
fn without_links(text: &str) -> String {
    let mut pieces = text.split("](");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |mut plain, piece| {
        plain.rfind('[').into_iter().for_each(|at| _ = plain.remove(at));
        plain + piece.split_once(')').map_or(piece, |(_, rest)| rest)
    })
}

/// In Markdown: the first rows that are about it, or else the first row or line that mentions it.
pub fn about(name: &str) -> Option<String> {
    let names_it = |text: &str| code_words(text).any(|word| word == name);
    let rows: Vec<(String, String)> = PAGES.into_iter().flat_map(rows).collect();
    let show = |(subject, rest): &(String, String)| format!("{subject}: {rest}");
    let own: Vec<String> = rows.iter().filter(|row| names_it(&row.0)).take(2).map(show).collect();
    let text = Some(own.join("\n\n")).filter(|text| !text.is_empty());
    let text = text.or_else(|| rows.iter().find(|row| names_it(&row.1)).map(show));
    text.or_else(|| PAGES.into_iter().flat_map(lines).find(|line| names_it(line)).map(String::from))
        .map(|text| without_links(&text))
}
