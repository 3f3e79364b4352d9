"""A person at the dashboard, who uses a mouse, a finger or only the keyboard."""

import re


class Person:
    """Each step finds its control by role and name, and waits for the page that follows."""

    def __init__(self, page, client, way):
        self.page, self.client, self.way = page, client, way

    def visit(self, name="", /, **query):
        return self.page.goto(f"http://{self.client.host}{self.client.address(name, **query)}")

    @property
    def text(self):
        return " ".join(self.page.locator("main").inner_text().split())

    @property
    def told(self):
        """What came of the last form."""
        return self.page.locator("[role=status], [role=alert]").inner_text()

    def follow(self, *names):
        for name in names:
            self._go(self.page.get_by_role("link", name=re.compile(f"^{re.escape(name)}")).first)

    def press(self, name, within=None):
        self._go((within or self.page).get_by_role("button", name=name, exact=True).first)

    def press_twice(self, name, within=None):
        """Double-click as slowly as it takes for the first click to arrive, and its answer to be thrown away."""
        button = (within or self.page).get_by_role("button", name=name, exact=True).first
        address, fields = button.evaluate("b => [b.form.getAttribute('action'), [...new FormData(b.form, b)]]")
        assert self.client.send(address, dict(fields)).status == 303
        self._go(button)

    def line(self, words):
        """Find the line that has these words. It starts with its own row, before those of its earlier values."""
        return self.page.locator("li.line", has=self.page.locator("> details > summary .text", has_text=words)).last

    def edit(self, words):
        """Open a line, and return its buttons."""
        details = self.line(words).locator("> details")
        self._use(details.locator("> summary"))
        return details

    def write(self, label, text, within=None):
        field = (within or self.page).get_by_label(label)
        if self.way != "keyboard":
            return field.fill(text)
        self._tab_to(field)
        self.page.keyboard.press("ControlOrMeta+a")
        return self.page.keyboard.insert_text(text)

    def choose(self, label, option):
        field = self.page.get_by_label(label)
        if self.way != "keyboard":
            return field.select_option(option)
        self._tab_to(field)
        return self.page.keyboard.type(option)

    def _go(self, control):
        with self.page.expect_navigation():
            self._use(control)

    def _use(self, control):
        if self.way == "keyboard":
            self._tab_to(control)
            self.page.keyboard.press("Enter")
        elif self.way == "touch":
            control.tap()
        else:
            control.click()

    def _tab_to(self, control):
        """Reach a control with the Tab key, from the one before it."""
        control.press("Shift+Tab")
        self.page.keyboard.press("Tab")
        assert control.evaluate("control => control == document.activeElement"), f"Tab does not reach {control}."
