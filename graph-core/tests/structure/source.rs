//! Parses the crate's source into what each module imports and names. Test code is left out.

use std::collections::BTreeSet;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};

/// One leaf of a `use` declaration. The name of a glob is `*`.
pub(super) struct Import {
    pub name: String,
    pub path: String,
}

/// What the code of one module refers to. Its children are modules of their own.
#[derive(Default)]
pub(super) struct Module {
    /// Such as `crate::machine::schedule`.
    pub path: String,
    /// In the order of their declarations.
    pub children: Vec<Module>,
    pub imports: Vec<Import>,
    /// The paths of two or more segments outside `use` declarations, as they are written.
    pub inline_paths: BTreeSet<String>,
    pub macro_calls: BTreeSet<String>,
    /// Every identifier, and the keywords `async`, `await`, `static` and `extern`.
    pub words: BTreeSet<String>,
}

impl Module {
    /// The root module of this crate.
    pub(super) fn read_crate() -> Self {
        Self::parse("crate", include_str!("../../src/lib.rs"))
    }

    /// Parses `source` as the module `path`. A child that is not inline is read from `src`.
    pub(super) fn parse(path: &str, source: &str) -> Self {
        let file = syn::parse_file(source).unwrap_or_else(|error| panic!("`{path}`: {error}"));
        Self::from_items(path, &file.items)
    }

    fn from_items(path: &str, items: &[syn::Item]) -> Self {
        let mut module = Self {
            path: path.to_owned(),
            ..Self::default()
        };
        for item in items {
            module.visit_item(item);
        }
        module
    }

    fn read(path: &str) -> Self {
        let folder = path.replacen("crate", "src", 1).replace("::", "/");
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        let mut file = folder.with_extension("rs");
        if !file.exists() {
            file = folder.join("mod.rs");
        }
        match std::fs::read_to_string(&file) {
            Ok(source) => Self::parse(path, &source),
            Err(error) => panic!("{}: {error}", file.display()),
        }
    }

    pub(super) fn name(&self) -> &str {
        last_segment(&self.path)
    }

    pub(super) fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name() == name)
    }

    pub(super) fn with_descendants(&self) -> Vec<&Self> {
        let mut modules = vec![self];
        for child in &self.children {
            modules.extend(child.with_descendants());
        }
        modules
    }

    /// Every imported and inline path, made absolute.
    pub(super) fn absolute_paths(&self) -> BTreeSet<String> {
        let imported = self.imports.iter().map(|import| &import.path);
        let written = imported.chain(&self.inline_paths);
        written.map(|path| self.absolute(path)).collect()
    }

    /// Replaces a leading `self`, `super`, child or imported name with the path that it stands for.
    fn absolute(&self, path: &str) -> String {
        let first = first_segment(path);
        let mut path = path.to_owned();
        if let Some(import) = self.imports.iter().find(|import| import.name == first)
            && import.path != path
        {
            path = path.replacen(first, &import.path, 1);
        }

        let first = first_segment(&path);
        let is_relative = first == "self" || first == "super" || self.child(first).is_some();
        if !is_relative {
            return path;
        }
        let mut segments: Vec<&str> = self.path.split("::").collect();
        for segment in path.split("::") {
            if segment == "super" {
                segments.pop();
            } else if segment != "self" {
                segments.push(segment);
            }
        }
        segments.join("::")
    }

    fn note_imports(&mut self, prefix: &str, tree: &syn::UseTree) {
        let join = |segment: &syn::Ident| match prefix {
            "" => segment.to_string(),
            _ if segment == "self" => prefix.to_owned(),
            _ => format!("{prefix}::{segment}"),
        };
        match tree {
            syn::UseTree::Path(step) => self.note_imports(&join(&step.ident), &step.tree),
            syn::UseTree::Group(group) => {
                for branch in &group.items {
                    self.note_imports(prefix, branch);
                }
            }
            syn::UseTree::Name(leaf) => {
                let path = join(&leaf.ident);
                let name = last_segment(&path).to_owned();
                self.imports.push(Import { name, path });
            }
            syn::UseTree::Rename(leaf) => self.imports.push(Import {
                name: leaf.rename.to_string(),
                path: join(&leaf.ident),
            }),
            syn::UseTree::Glob(_) => self.imports.push(Import {
                name: "*".to_owned(),
                path: prefix.to_owned(),
            }),
        }
    }

    fn note_word(&mut self, word: &str) {
        self.words.insert(word.to_owned());
    }

    /// Reads the arguments of a macro or an attribute, which need not parse as Rust.
    fn note_tokens(&mut self, tokens: &TokenStream) {
        let tokens: Vec<TokenTree> = tokens.clone().into_iter().collect();
        let mut rest = &tokens[..];
        while let [token, after @ ..] = rest {
            rest = after;
            match token {
                TokenTree::Group(group) => self.note_tokens(&group.stream()),
                TokenTree::Ident(first) => rest = self.note_token_path(first, rest),
                // The name of a lifetime is no word: `'static` must not pass for `static`.
                TokenTree::Punct(mark) if mark.as_char() == '\'' => rest = &rest[1..],
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
    }

    /// Reads the path that starts with `first`, and returns the tokens after it.
    fn note_token_path<'t>(
        &mut self,
        first: &syn::Ident,
        mut rest: &'t [TokenTree],
    ) -> &'t [TokenTree] {
        let mut path = first.to_string();
        self.visit_ident(first);
        while let [left, right, TokenTree::Ident(segment), after @ ..] = rest
            && is_mark(left, ':')
            && is_mark(right, ':')
        {
            path = format!("{path}::{segment}");
            self.visit_ident(segment);
            rest = after;
        }
        // `if !(..)` looks like a macro call, but a keyword does not parse as a path.
        if let [bang, TokenTree::Group(_), ..] = rest
            && is_mark(bang, '!')
            && syn::parse_str::<syn::Path>(&path).is_ok()
        {
            self.macro_calls.insert(last_segment(&path).to_owned());
        }
        if path.contains("::") {
            self.inline_paths.insert(path);
        }
        rest
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &syn::Item) {
        if !is_test_code(item) {
            visit::visit_item(self, item);
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let path = format!("{}::{}", self.path, item.ident);
        let is_moved = item.attrs.iter().any(|attr| attr.path().is_ident("path"));
        assert!(!is_moved, "`{path}`: these tests do not follow `#[path]`");
        self.children.push(match &item.content {
            Some((_, items)) => Self::from_items(&path, items),
            None => Self::read(&path),
        });
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.note_imports("", &item.tree);
        visit::visit_item_use(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter();
        let names: Vec<_> = segments.map(|segment| segment.ident.to_string()).collect();
        if names.len() > 1 {
            self.inline_paths.insert(names.join("::"));
        }
        visit::visit_path(self, path);
    }

    // The path in `pub(in crate::node)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_ident(&mut self, ident: &syn::Ident) {
        self.note_word(&ident.to_string());
    }

    fn visit_lifetime(&mut self, _: &syn::Lifetime) {}

    fn visit_macro(&mut self, call: &syn::Macro) {
        if let Some(name) = call.path.segments.last() {
            self.macro_calls.insert(name.ident.to_string());
        }
        self.visit_path(&call.path);
        self.note_tokens(&call.tokens);
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.visit_path(&list.path);
        self.note_tokens(&list.tokens);
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        if signature.asyncness.is_some() {
            self.note_word("async");
        }
        visit::visit_signature(self, signature);
    }

    fn visit_expr(&mut self, expr: &syn::Expr) {
        match expr {
            syn::Expr::Async(_) => self.note_word("async"),
            syn::Expr::Closure(closure) if closure.asyncness.is_some() => self.note_word("async"),
            syn::Expr::Await(_) => self.note_word("await"),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_item_static(&mut self, item: &syn::ItemStatic) {
        self.note_word("static");
        visit::visit_item_static(self, item);
    }

    fn visit_item_extern_crate(&mut self, _: &syn::ItemExternCrate) {
        self.note_word("extern");
    }
}

pub(super) fn first_segment(path: &str) -> &str {
    path.split_once("::").map_or(path, |(first, _)| first)
}

fn last_segment(path: &str) -> &str {
    path.rsplit_once("::").map_or(path, |(_, last)| last)
}

fn is_mark(token: &TokenTree, expected: char) -> bool {
    matches!(token, TokenTree::Punct(mark) if mark.as_char() == expected)
}

/// Other kinds of item are read even under `#[cfg(test)]`, which can only make the rules stricter.
fn is_test_code(item: &syn::Item) -> bool {
    let attributes = match item {
        syn::Item::ExternCrate(item) => &item.attrs,
        syn::Item::Fn(item) => &item.attrs,
        syn::Item::Impl(item) => &item.attrs,
        syn::Item::Mod(item) => &item.attrs,
        syn::Item::Use(item) => &item.attrs,
        _ => return false,
    };
    attributes.iter().any(|attribute| match &attribute.meta {
        syn::Meta::Path(path) => path.is_ident("test"),
        syn::Meta::List(list) => list.path.is_ident("cfg") && list.tokens.to_string() == "test",
        syn::Meta::NameValue(_) => false,
    })
}
