/// The cost of sending a parcel, in cents.
pub fn postage(grams: u32) -> u32 {
    if grams > 2000 {
        return 900;
    }
    base() + grams / 10
}

#[cfg(not(feature = "express"))]
fn base() -> u32 {
    200
}

#[cfg(feature = "express")]
fn base() -> u32 {
    500
}
