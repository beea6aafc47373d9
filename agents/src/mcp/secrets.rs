//! Keeps what a server was configured with out of error messages.

use std::cmp::Reverse;

/// Shorter values, such as `1`, would match all over a message.
const MIN_LENGTH: usize = 4;

/// Values that may be secret, each with the label that is shown in its place.
#[derive(Clone, Default)]
pub(super) struct Secrets {
    /// Longest first, since one value may contain another.
    values: Vec<(String, String)>,
}

impl Secrets {
    pub(super) fn add(&mut self, value: &str, label: &str) {
        if value.len() >= MIN_LENGTH {
            self.values.push((value.to_owned(), format!("<{label}>")));
            self.values.sort_by_key(|(value, _)| Reverse(value.len()));
        }
    }

    /// Adds the parts of a URL in which services put their keys.
    pub(super) fn add_url(&mut self, url: &reqwest::Url) {
        const KEY_LENGTH: usize = 16;

        self.add(url.password().unwrap_or_default(), "password");
        for pair in url.query().unwrap_or_default().split('&') {
            self.add(pair.split_once('=').map_or(pair, |pair| pair.1), "query");
        }
        for (_, decoded) in url.query_pairs() {
            self.add(&decoded, "query");
        }
        for segment in url.path().split('/').chain([url.username()]) {
            if segment.len() >= KEY_LENGTH {
                self.add(segment, "url");
            }
        }
    }

    /// Adds the values of flags such as `--api-key`, and the keys in URLs.
    pub(super) fn add_arguments(&mut self, arguments: &[String]) {
        const WORDS: [&str; 6] = ["auth", "header", "key", "pass", "secret", "token"];

        for (index, argument) in arguments.iter().enumerate() {
            let (flag, value) = match argument.split_once('=') {
                Some((flag, value)) => (flag, Some(value)),
                None if argument.starts_with('-') => {
                    (&**argument, arguments.get(index + 1).map(String::as_str))
                }
                None => ("", None),
            };
            let flag = flag.to_lowercase();
            if let Some(value) = value
                && WORDS.iter().any(|word| flag.contains(word))
            {
                self.add_credentials(value, "argument");
            }
            for text in value.into_iter().chain([&**argument]) {
                if let Ok(url) = text.parse() {
                    self.add_url(&url);
                }
            }
        }
    }

    /// Adds a value such as `Bearer KEY`, and its last word alone.
    pub(super) fn add_credentials(&mut self, value: &str, label: &str) {
        self.add(value, label);
        if let Some((_, key)) = value.rsplit_once(' ') {
            self.add(key, label);
        }
    }

    pub(super) fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (value, label) in &self.values {
            text = text.replace(value, label);
        }
        text
    }
}
