"""The kinds of view, each with its own scaling, and how a view's kind is recognised."""
