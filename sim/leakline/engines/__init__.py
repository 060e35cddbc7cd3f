"""What runs firmware: Unicorn, the lane engine and Renode."""
