"""What each user may do, and which rows and values they see."""
