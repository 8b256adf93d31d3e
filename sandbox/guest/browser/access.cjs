// What access.py asks of a page. It is evaluated there, and gives an object. redfirst rewrites this file.
(() => {
  const NATIVE = 'a[href], area[href], button, input:not([type=hidden]), select, textarea, summary';
  const roles = names => names.split(' ').map(name => `[role=${name}]`).join(',');
  const WIDGETS = roles('button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option ' +
    'treeitem slider spinbutton combobox textbox searchbox');
  const COMPOSITES = roles('tablist menu menubar listbox tree treegrid grid toolbar radiogroup');
  const OFF = '[inert], [aria-hidden=true], [aria-disabled=true]';
  const STATES = /^(is-.*|active|current|selected|odd|even|first|last|open|show|focus.*)$/;
  const stable = name => /^[a-z_-]+$/i.test(name || '');
  const parent = element => element.assignedSlot || element.parentElement || element.getRootNode().host;
  const above = element => (parent(element) ? [parent(element), ...above(parent(element))] : []);
  const everything = root =>
    [...root.querySelectorAll('*')].flatMap(each => (each.shadowRoot ? [each, ...everything(each.shadowRoot)] : each));
  const shown = element => element.checkVisibility({ visibilityProperty: true });
  const modal = () =>
    everything(document).filter(each => each.matches(':modal, [aria-modal=true]') && shown(each)).pop();

  // What elements from one line of a template have in common, as a selector.
  function kind(element) {
    if (element.matches('html, body')) return element.localName;
    const attribute = name => (stable(element.getAttribute(name)) ? `[${name}=${element.getAttribute(name)}]` : '');
    const classes = [...element.classList].filter(name => stable(name) && !STATES.test(name)).slice(0, 2);
    const marks = stable(element.id) ? `#${CSS.escape(element.id)}` : attribute('name');
    const rest = classes.map(name => `.${CSS.escape(name)}`).join('') || attribute('role') || attribute('type');
    return CSS.escape(element.localName) + (marks || rest);
  }

  function describe(element, problem, selector) {
    const own = kind(element);
    const alone = /[#.[]/.test(own) || !element.parentElement;
    return {
      selector: alone ? own : `${kind(element.parentElement)} > ${own}`,
      place: [own, ...above(element).map(each => each.localName)].join('<'),
      html: element.outerHTML.replace(/\s+/g, ' ').slice(0, element.parentElement ? 120 : 0) || '<html>',
      problem,
      chosen: !selector || element.matches(selector),
    };
  }

  async function violations(runOnly, selector) {
    for (const animation of document.getAnimations()) {
      if (Number.isFinite(animation.effect?.getComputedTiming().endTime)) animation.finish(); // or colours are mid-fade
    }
    const found = await axe.run({ runOnly, resultTypes: ['violations'], elementRef: true, iframes: false });
    return found.violations.flatMap(rule =>
      rule.nodes.filter(node => node.element).map(node => {
        const checks = [...node.any, ...node.all, ...node.none];
        const { fgColor, bgColor } = checks.find(check => check.data?.fgColor)?.data || {};
        const problem = checks.slice(0, 2).map(check => check.message).join('; ');
        const colours = fgColor ? [fgColor, bgColor] : [];
        return { ...describe(node.element, problem, selector), rule: rule.id, help: rule.help, colours };
      }));
  }

  // The keyboard. Two stops of our own mark the ends of the page, so that a full round can be told from a trap.
  let ends = [], stops = [], targets = [];

  function usable(element) {
    const box = element.getBoundingClientRect();
    const inSight = box.width > 1 && box.height > 1 && box.right + scrollX > 0 && box.bottom + scrollY > 0;
    const off = [element, ...above(element)].some(each => each.matches(OFF));
    const style = getComputedStyle(element);
    const seen = element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
    return inSight && seen && !off && !element.matches(':disabled') && style.pointerEvents !== 'none';
  }

  // A listener on a container, a backdrop or a paragraph does not make that a control.
  function clickable(element, listeners) {
    if (element.matches(`${NATIVE}, ${WIDGETS}`)) return true;
    if (element.matches('label')) { // of a box that is drawn by its label, and has itself been taken off the page
      const box = element.control;
      return /checkbox|radio|file/.test(box?.type) && !box.disabled && !shown(box);
    }
    if (element.matches('html, body, option') || element.querySelector(`${NATIVE}, ${WIDGETS}`)) return false;
    const heard = listeners(element);
    if (!(element.onclick || heard.click || heard.mousedown || heard.pointerdown)) return false;
    const text = element.textContent.trim();
    const small = element.matches('img, svg, i') || (text.length > 0 && text.length <= (element.onclick ? 200 : 60));
    return getComputedStyle(element).cursor === 'pointer' || (small && Boolean(element.onclick || heard.click));
  }

  function begin(listeners) {
    const root = modal() || document.body;
    targets = everything(root).filter(each => clickable(each, listeners) && usable(each));
    const steers = each => each.onkeydown || listeners(each).keydown;
    // A roving tabindex with no role: one of a few siblings is a stop, and they listen for keys.
    targets = targets.filter(each => !(each.getAttribute('tabindex') === '-1' && [each, parent(each)].some(steers) &&
      parent(each).querySelector(':scope > [tabindex="0"]')));
    ends = [1, 0].map(tabIndex => Object.assign(document.createElement('span'), { tabIndex }));
    ends.forEach(end => (end.style.cssText = 'position: fixed; display: block !important'));
    root.prepend(ends[0]);
    root.append(ends[1]);
    stops = [];
    ends[0].focus();
    return root !== document.body;
  }

  // Where the focus is: a number for each stop, -1 at the end, and -2 if the round has lost its way.
  function stop() {
    let element = document.activeElement;
    while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
    if (!element || element === ends[1]) return [-1, 0];
    if (element === ends[0] || !ends[1].isConnected) return [-2, 0];
    if (!stops.includes(element)) stops.push(element);
    const inner = element.matches('iframe, object, embed') ? 300 : element.matches('input, audio, video') ? 12 : 1;
    return [stops.indexOf(element), element === document.body ? 3 : inner];
  }

  // Whether the keyboard has another way to what this element does.
  function covered(element) {
    const reached = stops.filter(each => each !== document.body);
    const group = above(element).filter(each => each.matches(COMPOSITES)).pop();
    const wrapper = above(element).find(each => each.matches(`${NATIVE}, ${WIDGETS}, label`));
    const controls = each => `${each.getAttribute('aria-controls')} ${each.getAttribute('aria-owns')}`.split(' ');
    const sameRadio = each => element.type === 'radio' && element.name && each.name === element.name;
    return reached.some(each =>
      element.contains(each) || above(each).includes(element) || wrapper === each || wrapper?.control === each ||
      sameRadio(each) || (typeof element.href === 'string' && element.href === each.href &&
        !/^#?$|^javascript:/.test(element.getAttribute('href'))) ||
      (group && (group.contains(each) || (group.id && controls(each).includes(group.id)))));
  }

  function finish(trap, whole, selector) {
    ends.forEach(end => end.remove());
    // Where the round was cut short, only what can never be a stop is known to be out of reach.
    if (!whole) stops.push(...everything(document).filter(each => each.tabIndex >= 0 && usable(each)));
    const missed = targets.filter(each => each.isConnected && usable(each) && !covered(each));
    const outermost = missed.filter(each => !above(each).some(outer => missed.includes(outer)));
    const held = each => each !== document.body && !each.closest('dialog, [role=dialog], [role=alertdialog]');
    const trapped = trap === null ? [] : [stops[trap]].filter(held);
    return {
      unreachable: outermost.map(each => describe(each, 'It can be clicked, but Tab never reaches it', selector)),
      traps: trapped.map(each => describe(each, 'Tab cannot get past it, even after Escape', selector)),
    };
  }

  return { violations, begin, stop, finish };
})()
