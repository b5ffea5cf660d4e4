//! A file's attributes in one look. git2 asks for one at a time, and checks every attribute file again for each.

use super::source::Attributes;
use crate::base::error::Result;
use git2::{AttrCheckFlags, AttrValue, Binding, IntoCString, Repository};
use std::ffi::{CStr, CString, c_char, c_int, c_void};

const COUNT: usize = Attributes::NAMES.len();

// libgit2 has it, and its Rust bindings leave it out.
unsafe extern "C" {
    fn git_attr_get_many(
        values: *mut *const c_char,
        repo: *mut c_void,
        flags: u32,
        path: *const c_char,
        count: usize,
        names: *const *const c_char,
    ) -> c_int;
}

pub(super) fn of(git: &Repository, path: &str) -> Result<Attributes> {
    let path = path.into_c_string()?;
    let names = Attributes::NAMES.map(|name| CString::new(name).unwrap_or_default());
    let name_pointers = names.each_ref().map(|name| name.as_ptr());
    let mut values = [std::ptr::null(); COUNT];
    let flags = AttrCheckFlags::FILE_THEN_INDEX.bits();
    // SAFETY: both arrays hold `COUNT` pointers, and every string outlives the call.
    let code = unsafe {
        git_attr_get_many(
            values.as_mut_ptr(),
            git.raw().cast(),
            flags,
            path.as_ptr(),
            COUNT,
            name_pointers.as_ptr(),
        )
    };
    if code < 0 {
        return Err(git2::Error::last_error(code).into());
    }
    Ok(Attributes::new(values.map(|value| {
        // SAFETY: it is a string in the repository's cache, which nothing changes before it is copied.
        let bytes = (!value.is_null()).then(|| unsafe { CStr::from_ptr(value) }.to_bytes());
        match AttrValue::from_bytes(bytes) {
            AttrValue::True => "set".to_owned(),
            AttrValue::False => "unset".to_owned(),
            AttrValue::String(text) => text.to_owned(),
            AttrValue::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            AttrValue::Unspecified => "unspecified".to_owned(),
        }
    })))
}
