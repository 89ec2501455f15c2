//! Bringing a picture to a format and a size that every provider takes.

use std::io::Cursor;
use std::sync::Mutex;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::imageops::{self, FilterType};
use image::metadata::Orientation;
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageError, ImageFormat,
    ImageReader, Limits, RgbaImage,
};

use crate::sys::LockExt;
use crate::text::{self, t};

/// In pixels. Anthropic and Bedrock take no more in a request of over 20 images.
const LONGEST_SIDE: u32 = 2000;
/// What is sent of one picture: 2 MiB in Base64, which is half of the smallest limit on a request.
const MOST_BYTES: usize = 3 << 19;
pub const LARGEST_FILE: u64 = 64 << 20;
/// The memory for one picture's pixels, which a small file can ask for without end.
const LARGEST_DECODED: u64 = 256 << 20;
const JPEG_QUALITY: u8 = 85;

/// Held while a picture is decoded, so that reads side by side do not add up in memory.
static DECODING: Mutex<()> = Mutex::new(());

/// Width and height in pixels.
pub type Size = (u32, u32);

/// A PNG or a JPEG that can be sent.
pub struct Picture {
    pub bytes: Vec<u8>,
    pub media_type: &'static str,
    pub size: Size,
    /// The size that it had, if it was scaled down.
    pub scaled_from: Option<Size>,
}

/// Why some bytes cannot be shown to a model.
#[derive(Debug, PartialEq)]
pub enum BadPicture {
    UnknownFormat,
    LargeFile,
    TooManyPixels,
    /// With the decoder's words.
    Damaged(String),
}

impl BadPicture {
    pub fn for_model(&self) -> String {
        match self {
            Self::UnknownFormat => "The image is not a PNG, JPEG, GIF or WebP.".to_owned(),
            Self::LargeFile => {
                format!("The image is over {}. Scale it down.", text::size(LARGEST_FILE))
            }
            Self::TooManyPixels => "The image has too many pixels. Scale it down.".to_owned(),
            Self::Damaged(cause) => format!("The image cannot be decoded: {cause}"),
        }
    }

    pub fn for_user(&self) -> String {
        match self {
            Self::UnknownFormat => t!("image.unknown_format"),
            Self::LargeFile | Self::TooManyPixels => t!("image.too_large"),
            Self::Damaged(cause) => t!("image.damaged", cause = cause),
        }
    }
}

impl From<ImageError> for BadPicture {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Limits(_) => Self::TooManyPixels,
            other => Self::Damaged(text::one_line(&other.to_string(), 200)),
        }
    }
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some(ImageFormat::Png),
        [0xFF, 0xD8, 0xFF, ..] => Some(ImageFormat::Jpeg),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if bytes.contains(&0) => {
            Some(ImageFormat::Gif)
        }
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(ImageFormat::WebP),
        _ => None,
    }
}

/// What a file's first bytes say that it is, if it is a picture.
pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    Some(format_of(bytes)?.to_mime_type())
}

/// Whether the picture can be sent as it is, going by its header alone.
pub fn is_ready(bytes: &[u8]) -> bool {
    // Gemini takes no GIF, and llama.cpp no WebP.
    let Some(format @ (ImageFormat::Png | ImageFormat::Jpeg)) = format_of(bytes) else {
        return false;
    };
    let size = ImageReader::with_format(Cursor::new(bytes), format).into_dimensions();
    bytes.len() <= MOST_BYTES && size.is_ok_and(|size| within(size, LONGEST_SIDE) == size)
}

/// Checks the picture, and scales or converts it if it needs that. This can take a second.
pub fn fit(bytes: &[u8]) -> Result<Picture, BadPicture> {
    let format = format_of(bytes).ok_or(BadPicture::UnknownFormat)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(BadPicture::LargeFile);
    }
    let _alone = DECODING.locked();
    let (decoded, orientation) = decode(bytes, format)?;
    let size = (decoded.width(), decoded.height());
    if is_ready(bytes) {
        let media_type = format.to_mime_type();
        return Ok(Picture { bytes: bytes.to_vec(), media_type, size, scaled_from: None });
    }
    let pixels = upright(coarsely_scaled(decoded), orientation);
    let is_turned = (pixels.width() > pixels.height()) != (size.0 > size.1);
    let original = if is_turned { (size.1, size.0) } else { size };
    let mut picture = encode_within_limits(&pixels, format)?;
    picture.scaled_from = (picture.size != original).then_some(original);
    Ok(picture)
}

/// Of an animation, the first frame.
fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation), BadPicture> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(LARGEST_DECODED);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    if decoder.total_bytes() > LARGEST_DECODED {
        return Err(BadPicture::TooManyPixels);
    }
    if decoder.total_bytes() == 0 {
        return Err(BadPicture::Damaged("0×0".to_owned()));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// The size with the same proportions whose longer side is at most `longest`.
fn within((width, height): Size, longest: u32) -> Size {
    let longer = width.max(height);
    if longer <= longest {
        return (width, height);
    }
    let scale = |side: u32| (u64::from(side) * u64::from(longest) / u64::from(longer)).max(1);
    (scale(width) as u32, scale(height) as u32)
}

/// A filter that keeps text legible takes much memory, so a huge picture is averaged down first.
fn coarsely_scaled(decoded: DynamicImage) -> RgbaImage {
    let (width, height) = within((decoded.width(), decoded.height()), 2 * LONGEST_SIDE);
    imageops::thumbnail(&decoded, width, height)
}

/// A camera only notes how it was held, and that note is lost with the rest of the metadata.
fn upright(pixels: RgbaImage, orientation: Orientation) -> RgbaImage {
    match orientation {
        Orientation::NoTransforms => pixels,
        Orientation::Rotate90 => imageops::rotate90(&pixels),
        Orientation::Rotate180 => imageops::rotate180(&pixels),
        Orientation::Rotate270 => imageops::rotate270(&pixels),
        Orientation::FlipHorizontal => imageops::flip_horizontal(&pixels),
        Orientation::FlipVertical => imageops::flip_vertical(&pixels),
        Orientation::Rotate90FlipH => imageops::flip_horizontal(&imageops::rotate90(&pixels)),
        Orientation::Rotate270FlipH => imageops::flip_horizontal(&imageops::rotate270(&pixels)),
    }
}

/// A PNG where that is small enough and the `source` was no JPEG, and otherwise a JPEG.
fn encode_within_limits(pixels: &RgbaImage, source: ImageFormat) -> Result<Picture, ImageError> {
    let mut size = within(pixels.dimensions(), LONGEST_SIDE);
    let mut is_lossless = source != ImageFormat::Jpeg;
    let mut scaled = imageops::resize(pixels, size.0, size.1, FilterType::CatmullRom);
    loop {
        let picture = if is_lossless { png(&scaled)? } else { jpeg(&scaled)? };
        if picture.bytes.len() <= MOST_BYTES {
            return Ok(picture);
        }
        if !is_lossless {
            size = within(size, size.0.max(size.1) * 3 / 4);
            scaled = imageops::resize(pixels, size.0, size.1, FilterType::CatmullRom);
        }
        is_lossless = false;
    }
}

fn png(pixels: &RgbaImage) -> Result<Picture, ImageError> {
    let size = pixels.dimensions();
    let mut bytes = Vec::new();
    PngEncoder::new(&mut bytes).write_image(pixels, size.0, size.1, ExtendedColorType::Rgba8)?;
    Ok(Picture { bytes, media_type: "image/png", size, scaled_from: None })
}

/// What is transparent becomes white.
fn jpeg(pixels: &RgbaImage) -> Result<Picture, ImageError> {
    let size = pixels.dimensions();
    let mut opaque = Vec::with_capacity(pixels.len());
    for &[red, green, blue, alpha] in pixels.as_chunks().0 {
        for colour in [red, green, blue] {
            let darkness = u16::from(255 - colour) * u16::from(alpha) / 255;
            opaque.push(255 - darkness as u8);
        }
    }
    let mut bytes = Vec::new();
    let encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
    encoder.write_image(&opaque, size.0, size.1, ExtendedColorType::Rgb8)?;
    Ok(Picture { bytes, media_type: "image/jpeg", size, scaled_from: None })
}

#[cfg(test)]
mod tests {
    use image::Rgba;

    use super::*;

    fn encoded(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        DynamicImage::new_rgb8(width, height).write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    }

    #[test]
    fn only_what_some_provider_would_refuse_is_changed() {
        for (format, size, media_type, fitted, is_kept) in [
            (ImageFormat::Png, (2000, 3), "image/png", (2000, 3), true),
            (ImageFormat::Jpeg, (3, 2000), "image/jpeg", (3, 2000), true),
            (ImageFormat::Png, (9000, 1), "image/png", (2000, 1), false),
            (ImageFormat::Jpeg, (30, 3000), "image/jpeg", (20, 2000), false),
            (ImageFormat::Gif, (4, 3), "image/png", (4, 3), false),
            (ImageFormat::WebP, (4, 3), "image/png", (4, 3), false),
        ] {
            let bytes = encoded(size.0, size.1, format);
            let picture = fit(&bytes).unwrap();
            assert_eq!((picture.media_type, picture.size), (media_type, fitted));
            assert_eq!(picture.scaled_from, (size != fitted).then_some(size));
            assert_eq!(picture.bytes == bytes, is_kept);
            assert!(is_ready(&picture.bytes));
        }
    }

    #[test]
    fn a_heavy_png_becomes_a_jpeg() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = RgbaImage::from_fn(700, 700, |_, _| Rgba(random.u32(..).to_le_bytes()));
        let picture = fit(&png(&noise).unwrap().bytes).unwrap();
        assert_eq!((picture.media_type, picture.size), ("image/jpeg", (700, 700)));
        assert!(is_ready(&picture.bytes));
    }

    #[test]
    fn a_photo_stays_upright() {
        let turned_right = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new(&mut bytes);
        encoder.set_exif_metadata(turned_right.to_vec()).unwrap();
        encoder.write_image(&[0; 3000 * 3], 3000, 3, ExtendedColorType::L8).unwrap();
        let picture = fit(&bytes).unwrap();
        assert_eq!((picture.size, picture.scaled_from), ((2, 2000), Some((3, 3000))));
    }

    #[test]
    fn a_small_file_cannot_ask_for_gigabytes() {
        let mut bytes = encoded(4, 3, ImageFormat::Gif);
        bytes[6..10].fill(0xFF);
        assert_eq!(fit(&bytes).err(), Some(BadPicture::TooManyPixels));
    }
}
