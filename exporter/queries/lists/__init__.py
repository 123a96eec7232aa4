"""Long lists, searched, filtered, sorted and cut into pages."""
