//! Turning a file into part of a prompt, within what providers accept.

use crate::base::dirs::Dirs;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, text};
use crate::types::content::is_binary;
use crate::types::event::{Event, Source};
use crate::types::message::Image;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};
use std::io::Cursor;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(crate) const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_TEXT_BYTES: usize = 256 << 10;
/// Providers shrink anything larger themselves, so sending more only costs data.
const MAX_SIDE: u32 = 1568;
/// Twenty of these, encoded, still fit in one request.
const MAX_IMAGE_BYTES: usize = 1 << 20;
pub(crate) const MAX_ATTACHMENTS: usize = 10;

pub(crate) fn load_all(paths: &[PathBuf]) -> Result<Vec<Event>> {
    if paths.len() > MAX_ATTACHMENTS {
        return Err(too_many());
    }
    paths.iter().map(|path| load(path)).collect()
}

pub(crate) fn too_many() -> Error {
    Error::usage(format!("A prompt takes at most {MAX_ATTACHMENTS} attachments."))
        .hint("Send the rest with the next one.")
}

pub(crate) fn load(path: &Path) -> Result<Event> {
    let bytes =
        files::read_optional(path, MAX_FILE_BYTES).map_err(|error| error.with_kind(ErrorKind::Usage))?;
    let refuse = |why: &str| Error::usage(format!("Cannot attach {}: {why}.", path.display()));
    let bytes = bytes.ok_or_else(|| refuse("there is no such file").hint("Check the path."))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if is_image(&bytes) {
        let image = image(bytes)
            .map_err(|error| refuse(&format!("the image cannot be read ({error})")).caused_by(error))?;
        return Ok(Event::Image { name, image });
    }
    let text::Decoded { text, is_lossy } = text::decode(&bytes);
    if is_lossy || is_binary(text.as_bytes()) {
        return Err(
            refuse("it is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image").hint("Convert it first.")
        );
    }
    if text.len() > MAX_TEXT_BYTES {
        return Err(refuse("it is over 256 KB")
            .hint("Name its path in the prompt, and the agent will read what it needs."));
    }
    Ok(of_text(&name, &text))
}

/// Whether a file that starts like this is an image of a kind that thumb reads. Text may start like a GIF.
pub(crate) fn is_image(start: &[u8]) -> bool {
    image::guess_format(start).is_ok_and(|format| format.reading_enabled())
        && (is_binary(start) || std::str::from_utf8(start).is_err())
}

/// The image, shrunk to what providers take.
pub(crate) fn image(bytes: Vec<u8>) -> ImageResult<Image> {
    let format = image::guess_format(&bytes)?;
    shrink(bytes, format, MAX_SIDE).map(|(bytes, format)| encoded(&bytes, format))
}

pub(crate) fn of_text(name: &str, text: &str) -> Event {
    let text = format!("<attachment name={name:?}>\n{}\n</attachment>", text.trim_end());
    Event::Context { source: Source::Attachment, text, note: name.to_owned() }
}

/// The newest screenshots and downloads, each with its time. In Termux, `termux-setup-storage` makes them visible.
pub(crate) fn recent_pictures(dirs: &Dirs) -> Vec<(PathBuf, i64)> {
    let link = dirs.home.join("storage/shared");
    let shared = if link.exists() { link } else { "/sdcard".into() };
    let folders = ["Pictures/Screenshots", "DCIM/Screenshots", "Download"].map(|folder| shared.join(folder));
    let folders = folders.into_iter().chain([dirs.home.join("downloads")]);
    let entries = folders.filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let is_picture =
        |path: PathBuf| ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled());
    let pictures = entries.filter(|entry| is_picture(entry.path())).take(10_000);
    let mut found: Vec<_> =
        pictures.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.mtime()))).collect();
    found.sort_by_key(|(_, time)| -time);
    found.truncate(10);
    found
}

/// A PNG shrunk to at most `side` pixels each way, with its width and height before and after.
pub(crate) fn screenshot(png: &[u8], side: u32) -> Result<(Image, [(u32, u32); 2])> {
    let size = |bytes: &[u8]| ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_dimensions();
    let fitted = shrink(png.to_vec(), ImageFormat::Png, side)
        .and_then(|(bytes, format)| Ok((encoded(&bytes, format), [size(png)?, size(&bytes)?])));
    fitted
        .map_err(|error| Error::failed(format!("The screenshot cannot be read ({error}).")).caused_by(error))
}

fn shrink(mut bytes: Vec<u8>, mut format: ImageFormat, side: u32) -> ImageResult<(Vec<u8>, ImageFormat)> {
    // A slice, as in `screenshot`: each type of reader links its own copy of every decoder.
    let mut decoder = ImageReader::with_format(Cursor::new(bytes.as_slice()), format).into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    // Decoded even when it is small: a damaged image would make every later request fail.
    let mut picture = DynamicImage::from_decoder(decoder)?;
    if picture.width().max(picture.height()) > side || bytes.len() > MAX_IMAGE_BYTES {
        picture = picture.thumbnail(picture.width().min(side), picture.height().min(side));
        picture.apply_orientation(orientation);
        let pixels = picture.into_rgb8();
        for quality in [85, 60, 30] {
            bytes.clear();
            pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
            if bytes.len() <= MAX_IMAGE_BYTES {
                break;
            }
        }
        format = ImageFormat::Jpeg;
    }
    Ok((bytes, format))
}

fn encoded(bytes: &[u8], format: ImageFormat) -> Image {
    Image { media_type: format.to_mime_type().to_owned(), base64: BASE64_STANDARD.encode(bytes) }
}
