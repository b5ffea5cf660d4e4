//! Reading the NUL-separated lists of files that grep and git print. Anything unexpected is `None`.

const SUBMODULE_MODE: &[u8] = b"160000";

/// The output of `-l` with `--null` or `-z`.
pub(crate) fn names(output: &[u8]) -> Option<Vec<&[u8]>> {
    let mut names: Vec<&[u8]> = output.split(|byte| *byte == 0).collect();
    names.pop()?.is_empty().then_some(names)
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Changed<'a> {
    /// With both sides of each rename and copy.
    pub(crate) paths: Vec<&'a [u8]>,
    pub(crate) has_submodule: bool,
}

/// The output of `--raw -z --format=`: for each file `:MODES IDS STATUS`, then its one or two paths.
pub(crate) fn changed(output: &[u8]) -> Option<Changed<'_>> {
    let mut fields: Vec<&[u8]> = output.split(|byte| *byte == 0).collect();
    // `git show` prints an annotated tag's message in any format.
    let is_filler = |text: &[u8]| text.trim_ascii().is_empty() || text.trim_ascii().starts_with(b"tag ");
    fields.pop().filter(|rest| is_filler(rest))?;
    let mut changed = Changed::default();
    let mut fields = fields.into_iter();
    while let Some(field) = fields.next() {
        let (before, header) = field.split_at(memchr::memrchr(b'\n', field).map_or(0, |end| end + 1));
        let parents = header.iter().take_while(|byte| **byte == b':').count();
        if !is_filler(before) {
            return None;
        } else if header.is_empty() {
            continue;
        }
        let columns: Vec<&[u8]> = header[parents..].split(|byte| *byte == b' ').collect();
        let has_source = columns.last()?.iter().any(|status| b"RC".contains(status));
        // In a merge, git leaves out the name that a renamed file had.
        if parents == 0 || columns.len() != 2 * parents + 3 || (has_source && parents > 1) {
            return None;
        }
        changed.has_submodule |= columns[..=parents].contains(&SUBMODULE_MODE);
        changed.paths.push(fields.next()?);
        if has_source {
            changed.paths.push(fields.next()?);
        }
    }
    Some(changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_never_taken_for_a_header() {
        let output =
            b"tag v1\n\nFirst\n:100644 100644 a b R90\0:old\0new\n\0\0::160000 100644 100644 a b c MM\0m\0";
        let paths: Vec<&[u8]> = vec![b":old", b"new\n", b"m"];
        assert_eq!(changed(output), Some(Changed { paths, has_submodule: true }));
    }

    #[test]
    fn what_is_cut_or_foreign_is_not_read() {
        for output in [
            "A=1\n",
            "name\0",
            ":100644 100644 a b M\0",
            ":100644 100644 a b M\0cut",
            ":100644 100644 a b C90\0source\0",
            "gpg: signed\n:100644 100644 a b M\0a\0",
            "::100644 100644 100644 a b c RM\0new\0",
        ] {
            assert_eq!(changed(output.as_bytes()), None, "{output:?}");
        }
        assert_eq!(names(b"a\0b\n"), None);
        assert_eq!(names(b""), Some(Vec::new()));
    }
}
