//! Takes the parameters that tokio-postgres does not know out of a connection string.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;

/// Returns `text` without the parameters called `names`, and their values. It reads both of
/// libpq's forms: a URL, and `key=value` words. What is malformed is left for tokio-postgres to refuse.
pub(super) fn take_parameters(text: &str, names: &[&str]) -> (String, HashMap<String, String>) {
    let is_url = text.starts_with("postgres://") || text.starts_with("postgresql://");
    if is_url {
        take_from_url(text, names)
    } else {
        take_from_words(text, names)
    }
}

fn take_from_url(url: &str, names: &[&str]) -> (String, HashMap<String, String>) {
    let mut taken = HashMap::new();
    // A password may hold a question mark.
    let host_start = url.find('@').unwrap_or(0);
    let Some(mark) = url[host_start..].find('?') else {
        return (url.into(), taken);
    };
    let (base, query) = url.split_at(host_start + mark + 1);
    let mut kept = Vec::new();
    for pair in query.split('&') {
        match pair.split_once('=') {
            Some((name, value)) if names.contains(&name) => {
                let value = percent_decode_str(value).decode_utf8_lossy();
                taken.insert(name.into(), value.into());
            }
            _ => kept.push(pair),
        }
    }
    (format!("{base}{}", kept.join("&")), taken)
}

fn take_from_words(mut text: &str, names: &[&str]) -> (String, HashMap<String, String>) {
    let mut taken = HashMap::new();
    let mut kept = String::new();
    while let Some((name, after_name)) = text.split_once('=')
        && let Some((value, rest)) = read_value(after_name.trim_start())
    {
        if names.contains(&name.trim()) {
            taken.insert(name.trim().into(), value);
        } else {
            kept += &text[..text.len() - rest.len()];
        }
        text = rest;
    }
    (kept + text, taken)
}

/// Reads a bare or quoted value, and returns it with the text after it.
fn read_value(text: &str) -> Option<(String, &str)> {
    let is_quoted = text.starts_with('\'');
    let mut characters = text.char_indices().skip(is_quoted.into());
    let mut value = String::new();
    while let Some((index, character)) = characters.next() {
        match character {
            '\\' => value.push(characters.next()?.1),
            '\'' if is_quoted => return Some((value, &text[index + 1..])),
            _ if character.is_whitespace() && !is_quoted => return Some((value, &text[index..])),
            _ => value.push(character),
        }
    }
    (!is_quoted).then_some((value, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_taken_from_either_form_and_the_rest_stays() {
        for (text, rest, value) in [
            ("postgres://h/d", "postgres://h/d", None),
            ("postgres://h/d?x=a%20b", "postgres://h/d?", Some("a b")),
            (
                "postgres://u:p?x=1@h?a=1&x=2&b=3",
                "postgres://u:p?x=1@h?a=1&b=3",
                Some("2"),
            ),
            (r"a=1 x = 'it\'s' b=2", "a=1 b=2", Some("it's")),
            ("password='a x=1' x=2", "password='a x=1'", Some("2")),
            ("x='open", "x='open", None),
        ] {
            let (left, taken) = take_parameters(text, &["x"]);
            assert_eq!(left, rest);
            assert_eq!(taken.get("x").map(String::as_str), value);
        }
    }
}
