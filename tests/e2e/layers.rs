//! The layers of `docs/architecture.md`, checked against the source.

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// From the bottom up.
const LAYERS: [&str; 9] =
    ["base", "types", "system", "clients", "state", "tools", "agent", "app", "frontend"];

/// A layer, and a file or folder directly in it.
type Module = (String, String);
/// Each file's path under `src/`, and its code.
type Sources = Vec<(String, String)>;

fn read_sources(folder: &Path, prefix: &str, sources: &mut Sources) {
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = format!("{prefix}{}", path.file_name().unwrap().to_str().unwrap());
        if path.is_dir() {
            read_sources(&path, &format!("{name}/"), sources);
        } else if name.ends_with(".rs") && !["lib.rs", "main.rs", "malloc.rs"].contains(&name.as_str()) {
            sources.push((name, std::fs::read_to_string(&path).unwrap()));
        }
    }
}

fn module_path(file: &str) -> Vec<String> {
    let path = file.trim_end_matches(".rs").trim_end_matches("/mod");
    path.split('/').map(str::to_owned).collect()
}

/// Every path that the tree at the start of `tokens` names: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths_in(
    tokens: &mut std::iter::Peekable<std::slice::Iter<'_, &str>>,
    parent: &[String],
) -> Vec<Vec<String>> {
    let mut path = parent.to_vec();
    while let Some(&&token) = tokens.peek() {
        tokens.next();
        match token {
            "{" => {
                let mut paths = Vec::new();
                while tokens.next_if(|token| **token == "}").is_none() {
                    paths.extend(paths_in(tokens, &path));
                    while tokens.next_if(|token| ![",", "}"].contains(token)).is_some() {}
                    tokens.next_if(|token| **token == ",");
                }
                return paths;
            }
            "crate" => path.clear(),
            "super" => _ = path.pop(),
            "self" => {}
            name => path.push(name.to_owned()),
        }
        if tokens.next_if(|token| **token == "::").is_none() {
            break;
        }
    }
    vec![path]
}

/// The paths that `code` reaches through `crate::` or `super::`.
fn references(file: &str, code: &str) -> Vec<Vec<String>> {
    let token = Regex::new(r"//.*|\w+|::|\S").unwrap();
    let all = token.find_iter(code).map(|found| found.as_str());
    let tokens: Vec<&str> = all.filter(|token| !token.starts_with("//")).collect();
    let mut here = module_path(file);
    let mut found = Vec::new();
    for index in 0..tokens.len() {
        let follows_path = index > 0 && tokens[index - 1] == "::";
        match tokens[index..] {
            // An inline test module is the last thing in its file.
            ["mod", "tests", "{", ..] => here.push("tests".to_owned()),
            ["crate" | "super", "::", ..] if !follows_path => {
                found.extend(paths_in(&mut tokens[index..].iter().peekable(), &here));
            }
            _ => {}
        }
    }
    found
}

fn height(layer: &str) -> Option<usize> {
    LAYERS.iter().position(|known| *known == layer)
}

fn reaches(imports: &BTreeMap<Module, BTreeSet<Module>>, from: &Module, goal: &Module) -> bool {
    let mut seen = BTreeSet::new();
    let mut queue = vec![from];
    while let Some(module) = queue.pop() {
        if module == goal {
            return true;
        }
        if seen.insert(module) {
            queue.extend(imports.get(module).into_iter().flatten());
        }
    }
    false
}

/// Methods that are added to another module's type could be called from below with no import to show it.
fn foreign_impls(sources: &Sources) -> Vec<String> {
    let definition = Regex::new(r"\b(?:struct|enum) (\w+)").unwrap();
    let inherent_impl = Regex::new(r"(?m)^impl(?:<[^>]*>)? (\w+)(?:<[^>]*>)? \{").unwrap();
    let module_of = |file: &str| module_path(file).into_iter().take(2).collect::<Vec<_>>();
    let mut defined = BTreeSet::new();
    for (file, code) in sources {
        defined.extend(definition.captures_iter(code).map(|found| (module_of(file), found[1].to_owned())));
    }
    let mut faults = Vec::new();
    for (file, code) in sources {
        for found in inherent_impl.captures_iter(code) {
            if !defined.contains(&(module_of(file), found[1].to_owned())) {
                faults.push(format!("{file} adds methods to another module's {}", &found[1]));
            }
        }
    }
    faults
}

fn faults(sources: &Sources) -> BTreeSet<String> {
    let mut faults = BTreeSet::from_iter(foreign_impls(sources));
    let mut files = Vec::new();
    for (file, code) in sources {
        match &module_path(file)[..] {
            [layer, ..] if height(layer).is_none() => _ = faults.insert(format!("{file} is in no layer")),
            [layer, name, ..] => files.push((file, code, (layer.clone(), name.clone()))),
            // Otherwise two modules could reach each other through it.
            _ if code.lines().any(|line| line.contains("use ") && !line.starts_with("//")) => {
                faults.insert(format!("{file} may only list its layer's modules"));
            }
            _ => {}
        }
    }
    let modules: BTreeSet<&Module> = files.iter().map(|(_, _, module)| module).collect();
    let mut imports: BTreeMap<Module, BTreeSet<Module>> = BTreeMap::new();
    for (file, code, own) in &files {
        for path in references(file, code) {
            let target =
                (path.first().cloned().unwrap_or_default(), path.get(1).cloned().unwrap_or_default());
            if !modules.contains(&target) {
                faults
                    .insert(format!("{file} imports {}, which is in no module of a layer", path.join("::")));
            } else if height(&target.0) > height(&own.0) {
                faults.insert(format!("{file} imports {}::{} from above", target.0, target.1));
            } else if target.0 == own.0 && target != *own {
                imports.entry(own.clone()).or_default().insert(target);
            }
        }
    }
    for (module, targets) in &imports {
        for target in targets.iter().filter(|target| reaches(&imports, target, module)) {
            faults.insert(format!("in {}, {} imports {} in a circle", module.0, module.1, target.1));
        }
    }
    faults
}

#[test]
fn imports_point_down_and_form_no_circle() {
    let mut sources = Sources::new();
    read_sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "", &mut sources);
    for layer in LAYERS {
        assert!(sources.iter().any(|(file, _)| module_path(file)[0] == layer), "{layer} has no file");
    }
    let faults = Vec::from_iter(faults(&sources));
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn each_way_around_the_layers_is_found() {
    let sources = [
        ("base/a.rs", "use crate::{base::b::{self as c, B}, types::t::T}; // crate::agent::x"),
        ("base/b/mod.rs", "struct B; mod tests { use super::*; }"),
        ("base/b/inner.rs", "fn f() { m!(super::super::a::f()); crate::Error::new(); }"),
        ("types/mod.rs", "pub(crate) use t::T;"),
        ("types/t.rs", "use crate::base::b::B;\nimpl B {\n}"),
        ("loose.rs", ""),
    ];
    let sources = sources.map(|(file, code)| (file.to_owned(), code.to_owned())).to_vec();
    assert_eq!(
        Vec::from_iter(faults(&sources)),
        [
            "base/a.rs imports types::t from above",
            "base/b/inner.rs imports Error::new, which is in no module of a layer",
            "in base, a imports b in a circle",
            "in base, b imports a in a circle",
            "loose.rs is in no layer",
            "types/mod.rs may only list its layer's modules",
            "types/t.rs adds methods to another module's B",
        ]
    );
}
