//! Runs saxpy on the GPU if there is one, else on the host, and checks it against a plain loop.
#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod fatrt;

fn main() -> fatrt::Result<()> {
    let a = 2.5;
    let x: Vec<f32> = (0..100_000).map(|i| i as f32).collect();
    let y: Vec<f32> = (0..100_000).map(|i| (i % 7) as f32).collect();

    let context = fatrt::Context::primary()?;
    let mut result = context.upload(&y)?;
    context.saxpy(a, &context.upload(&x)?, &mut result)?;

    // The values are small enough that every result is exact.
    let wanted: Vec<f32> = x.iter().zip(&y).map(|(x, y)| a * x + y).collect();
    if result.read()? != wanted {
        return Err("the result is wrong".into());
    }
    println!("ok: saxpy of {} values", wanted.len());
    Ok(())
}
