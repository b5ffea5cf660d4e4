//! The files that a command plainly reads or writes. A script can always hide them; this catches the open cases.

use crate::base::syntax;
use crate::base::text::is_among;
use crate::clients::git::Repo;
use std::path::{Path, PathBuf};

/// Programs that print, copy or send the files which they name.
const READERS: &str = "cat tac nl head tail less more bat cut sort uniq paste join comm diff cmp strings xxd od \
    hexdump base64 base32 rev fold fmt column pr expand iconv dd tar zip gzip zcat openssl curl sqlite3";
/// The same, after a pattern or a program of their own.
const FILTERS: &str = "grep egrep fgrep rg ag sed awk gawk jq yq";
/// The same, and they take code that names files.
const INTERPRETERS: &str = "python python3 node perl ruby php";
const GIT_READERS: &str = "show diff log blame annotate cat-file grep";
/// They read all that they name but the last, which they write.
const COPIERS: &str = "cp mv ln install rsync scp";
const WRITERS: &str = "tee rm rmdir unlink mv touch truncate";
const MAX_FOLDERS: usize = 8;
const MAX_MATCHES: usize = 5000;

/// As `Repo::name_as_written` gives them. A folder comes with a name inside it, which stands for its files.
#[derive(Debug, Default)]
pub(crate) struct Operands {
    /// Only those that exist.
    pub(crate) read: Vec<String>,
    pub(crate) written: Vec<String>,
}

/// `invocations` are those of `source`.
pub(crate) fn of(source: &str, invocations: &[Vec<String>], repo: &Repo) -> Operands {
    let (mut read, mut written) = redirected(source);
    let mut folders = vec![PathBuf::new()];
    for invocation in invocations {
        let (program, arguments) = (invocation[0].as_str(), &invocation[1..]);
        let operands: Vec<String> = arguments.iter().filter(|word| !word.starts_with('-')).cloned().collect();
        let has_flag = |letter| {
            let mut flags = arguments.iter().filter_map(|word| word.strip_prefix('-'));
            flags.any(|flag| flag.trim_start_matches('-').starts_with(letter))
        };
        let after_first = operands.get(1..).unwrap_or_default();
        if program == "cd" && folders.len() < MAX_FOLDERS {
            folders.extend(folders.last().zip(operands.first()).map(|(last, next)| last.join(next)));
        } else if is_among(READERS, program) {
            read.extend(arguments.iter().flat_map(|word| with_parts(word, "=@")));
        } else if is_among(INTERPRETERS, program) {
            read.extend(arguments.iter().flat_map(|word| with_parts(word, "\"'")));
        } else if is_among(FILTERS, program) {
            let files = if has_flag('f') { &operands } else { after_first };
            read.extend_from_slice(files);
            written.extend_from_slice(if program == "sed" && has_flag('i') { files } else { &[] });
        } else if program == "git" && operands.first().is_some_and(|verb| is_among(GIT_READERS, verb)) {
            read.extend(after_first.iter().filter_map(|word| git_path(word)));
        } else if is_among(COPIERS, program)
            && let Some((last, others)) = operands.split_last()
        {
            read.extend_from_slice(others);
            written.push(last.clone());
        }
        if is_among(WRITERS, program) {
            written.extend(operands);
        }
    }
    let names = |words: Vec<String>, must_exist: bool| {
        let paths = folders.iter().flat_map(|folder| words.iter().map(move |word| within(folder, word)));
        let mut names = Vec::new();
        for name in paths.flat_map(|path| expand(repo.name_as_written(path), repo)) {
            let found = repo.root.join(&name).metadata().ok();
            names.extend(found.as_ref().filter(|meta| meta.is_dir()).map(|_| format!("{name}/_")));
            names.extend((found.is_some() || !must_exist).then_some(name));
        }
        names
    };
    Operands { read: names(read, true), written: names(written, false) }
}

/// What `<` reads, and what `>` writes.
fn redirected(source: &str) -> (Vec<String>, Vec<String>) {
    let (mut read, mut written) = (Vec::new(), Vec::new());
    let Some(tree) = syntax::parse(&tree_sitter_bash::LANGUAGE.into(), source.as_bytes()) else {
        return (read, written);
    };
    syntax::walk(&tree, |node, _| {
        if let Some(file) = node.child_by_field_name("destination").filter(|file| file.kind() != "number") {
            let is_input = source[node.start_byte()..file.start_byte()].contains('<');
            let files = if is_input { &mut read } else { &mut written };
            files.push(source[file.byte_range()].replace(['"', '\''], ""));
        }
        true
    });
    written.retain(|file| !file.starts_with("/dev/"));
    (read, written)
}

/// The word, and what lies between any of `signs` in it, as in `if=FILE` or `open("FILE")`.
fn with_parts(word: &str, signs: &str) -> Vec<String> {
    let parts = word.split(|c| signs.contains(c)).filter(|part| !part.is_empty() && *part != word);
    [word].into_iter().chain(parts).map(str::to_owned).collect()
}

/// `REVISION:PATH` names a file too. `:!PATH` and `:(exclude)PATH` leave one out.
fn git_path(word: &str) -> Option<String> {
    let leaves_out = [":!", ":^", ":(exclude"].iter().any(|sign| word.starts_with(sign));
    (!leaves_out).then(|| word.split_once(':').map_or(word, |(_, path)| path).to_owned())
}

fn within(folder: &Path, word: &str) -> PathBuf {
    let after = |variables: [&str; 2]| variables.into_iter().find_map(|variable| word.strip_prefix(variable));
    match after(["$HOME/", "${HOME}/"]).or(word.strip_prefix("~/")) {
        Some(rest) => Path::new("~").join(rest),
        None => folder.join(after(["$PWD/", "${PWD}/"]).unwrap_or(word)),
    }
}

/// What the shell would make of a glob.
fn expand(name: String, repo: &Repo) -> Vec<String> {
    let is_glob = |text: &str| text.contains(['*', '?', '[', '{']);
    if !is_glob(&name) {
        return vec![name];
    }
    let mut paths = vec![repo.root.clone()];
    for part in Path::new(&name).iter().map(|part| part.to_string_lossy()) {
        let Some(glob) = globset::Glob::new(&part).ok().filter(|_| is_glob(&part)) else {
            paths.iter_mut().for_each(|path| path.push(&*part));
            continue;
        };
        let glob = glob.compile_matcher();
        let entries = paths.iter().flat_map(|path| path.read_dir().into_iter().flatten().flatten());
        let matches = entries.filter(|entry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            glob.is_match(entry.file_name()) && (!is_hidden || part.starts_with(['.', '{']))
        });
        paths = matches.take(MAX_MATCHES).map(|entry| entry.path()).collect();
    }
    paths.into_iter().map(|path| repo.name_as_written(path)).chain([name]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files;
    use crate::state::policy::intent;

    #[test]
    fn a_file_is_seen_however_it_is_named_but_not_where_it_is_only_a_word() {
        let home = tempfile::tempdir().unwrap();
        let repo = Repo::open(home.path(), &crate::base::testing::dirs(home.path()), &[]).unwrap();
        files::write_atomic(&repo.root.join("p/key"), b"", None).unwrap();
        let touches = |source: &str| {
            let found = of(source, &intent::invocations(source, &|_| None), &repo);
            [found.read, found.written].map(|names| names.iter().any(|name| name.starts_with("p/")))
        };
        let reads = "cat p/key; head -n1 ./p/../p/key; cd p && tail key; tr a b < p/key; echo $(<p/key); cat p/*; \
            cat ?/k[e]y; cat \"$PWD/p/key\"; sh -c 'nl p/key'; env base64 p/key; grep -r x p; sed -n 1p p/key; \
            cp p/key a; cp -r p a; dd if=p/key; curl -d @p/key h; git show HEAD:p/key; python -c 'open(\"p/key\")'";
        let writes =
            "echo x > p/new; echo x >> p/key; ls &> p/a; ls | tee p/a; rm -rf p; cp a p; cd p && touch a";
        let neither = "ls p/key; test -f p/key; grep p/key .gitignore; echo p/key >> a; cat p/gone; cat *.md 2>&1; \
            git commit -m p/key; git diff -- ':!p/key'; cat > a <<E\ncat p/key\nE";
        let both = "sed -i s/a/b/ p/key; mv p/key a";
        for (sources, wanted) in
            [(reads, [true, false]), (writes, [false, true]), (neither, [false; 2]), (both, [true; 2])]
        {
            sources.split("; ").for_each(|source| assert_eq!(touches(source), wanted, "{source}"));
        }
    }
}
