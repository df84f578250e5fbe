"""From the opinions of analysts to evidence about expected returns."""
