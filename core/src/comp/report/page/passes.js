// The list of passes. Only the current one is a stop for Tab.

class Passes {
  constructor(pane, onChoose) {
    this.pane = pane;
    const slowest = Math.max(1e-9, ...data.stages.map(each => each.seconds));
    this.buttons = data.stages.map(({ name, seconds, ops }, i) => {
      const style = `--share: ${100 * seconds / slowest}%`, time = i ? `${(seconds * 1e3).toFixed(1)} ms` : "";
      const button = make("button", { class: i && !hasChanges(i) ? "pass idle" : "pass", title: name, style });
      button.append(...Object.entries({ name, ops, time }).map(([kind, text]) => make("span", { class: kind }, text)));
      button.onclick = () => onChoose(i);
      onKeys(button, { ArrowUp: () => onChoose(i - 1), ArrowDown: () => onChoose(i + 1) });
      return pane.appendChild(button);
    });
  }

  moveTo(stage) {
    this.buttons.forEach((button, i) => {
      button.classList.toggle("current", i === stage);
      button.ariaCurrent = i === stage;
      button.tabIndex = i === stage ? 0 : -1;
    });
    this.buttons[stage].scrollIntoView({ block: "nearest", container: "nearest" });
    if (this.pane.contains(document.activeElement)) this.buttons[stage].focus();
  }
}
