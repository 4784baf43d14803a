"""Many cases side by side: a table of measures, learning curves, and their spreadsheets."""
