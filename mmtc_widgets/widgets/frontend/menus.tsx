// The three styles of `Ui.menu`: a drop-down list, a search, and a bar of views.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useValue } from "./controls";
import { useHost } from "./host";
import { Icon } from "./icons";
import type { NodeOf, NodeProps } from "./node-types";
import { type SearchItem, searchItems } from "./search";
import { createMeasure, type Measure, useElementSize } from "./text";

/** More buttons than this would crowd the first screen. */
const MAX_BAR_BUTTON_COUNT = 5;
/** In pixels, as in the CSS: the bar's font, a button's padding and gap, and the More button. */
const BAR_FONT_SIZE = 13;
const BAR_BUTTON_PADDING = 18;
const MORE_BUTTON_WIDTH = 64;

interface Item extends SearchItem {
  index: number;
}

function useItems(node: NodeOf<"menu">): Item[] {
  const details = useHost().getPart(node.details) as string[][] | undefined;
  return node.options.map((label, index) => {
    const [description, group, keywords] = details?.[index] ?? ["", "", ""];
    return { index, label, description, group, keywords };
  });
}

/** Returns an element ID that is unique on a page with several widgets. */
const useElementId = () => useState(() => `mmtc-${Math.random().toString(36).slice(2)}`)[0];

/** A button and its popover. The browser closes it on Escape, and returns the focus. */
function Popover(props: {
  node: NodeOf<"menu">;
  content: ComponentChildren;
  buttonAttributes: Record<string, unknown>;
  children: (close: () => void) => ComponentChildren;
}) {
  const { node } = props;
  const id = useElementId();
  const button = useRef<HTMLButtonElement>(null);
  const popover = useRef<HTMLDivElement>(null);
  const [isOpen, setOpen] = useState(false);
  const close = () => {
    popover.current?.hidePopover();
    button.current?.focus();
  };
  useLayoutEffect(() => {
    const find = (selector: string) => popover.current?.querySelector<HTMLElement>(selector);
    if (isOpen) (find("[aria-checked=true]") ?? find("input, button"))?.focus();
  }, [isOpen]);
  return (
    <>
      <button
        ref={button}
        type="button"
        popovertarget={id}
        aria-expanded={isOpen}
        data-help={node.help}
        title={node.help}
        {...props.buttonAttributes}
      >
        {props.content}
      </button>
      <div
        ref={popover}
        id={id}
        popover="auto"
        class={`mmtc-popover mmtc-popover-${node.style}`}
        onToggle={(event) => setOpen(event.newState === "open")}
        onKeyDown={({ key }) => key === "Tab" && close()}
      >
        {isOpen && props.children(close)}
      </div>
    </>
  );
}

/** Returns the index to which a key moves within a list, or undefined for any other key. */
function getNextIndex(key: string, index: number, count: number): number | undefined {
  const step = { ArrowUp: -1, ArrowDown: 1 }[key];
  return step && (index + step + count) % count;
}

function ItemText({ item }: { item: Item }) {
  return (
    <>
      <span class="mmtc-item-label">{item.label}</span>
      <small aria-hidden="true">{item.description}</small>
    </>
  );
}

function ItemList(props: { node: NodeOf<"menu">; selected: number; select(item: Item): void }) {
  const items = useItems(props.node);
  const moveFocus = (event: KeyboardEvent) => {
    const buttons = [...(event.currentTarget as HTMLElement).children] as HTMLElement[];
    const index = buttons.indexOf(event.target as HTMLElement);
    const next =
      { Home: 0, End: items.length - 1 }[event.key] ?? getNextIndex(event.key, index, items.length);
    if (next === undefined) return;
    buttons[next].focus();
    event.preventDefault();
  };
  return (
    <div role="menu" class="mmtc-items" aria-label={props.node.label} onKeyDown={moveFocus}>
      {items.map((item) => (
        <button
          type="button"
          class="mmtc-item"
          aria-description={item.description}
          onClick={() => props.select(item)}
          {...(props.selected < 0
            ? { role: "menuitem" }
            : { role: "menuitemradio", "aria-checked": item.index === props.selected })}
        >
          <ItemText item={item} />
        </button>
      ))}
    </div>
  );
}

function Dropdown({ node }: NodeProps<"menu">) {
  const host = useHost();
  return (
    <Popover
      node={node}
      content={[node.label, <Icon name="caret" />]}
      buttonAttributes={{ class: "mmtc-button", "data-id": node.id, "aria-haspopup": "menu" }}
    >
      {(close) => (
        <ItemList
          node={node}
          selected={-1}
          select={({ label }) => {
            close();
            host.sendEvent(node.id, label);
          }}
        />
      )}
    </Popover>
  );
}

function SearchForm({ node, select }: NodeProps<"menu"> & { select(item: Item): void }) {
  const id = useElementId();
  const [query, setQuery] = useState("");
  const [activeIndex, setActiveIndex] = useState(0);
  const isSearching = query.trim() !== "";
  const allItems = useItems(node);
  const items = isSearching ? searchItems(allItems, query) : allItems;
  const groups = Map.groupBy(items, ({ group }) => (isSearching ? "" : group));
  const activeItem: Item | undefined = items[activeIndex];
  const activeId = activeItem && `${id}-${activeItem.index}`;
  useLayoutEffect(() => {
    if (activeId) document.getElementById(activeId)?.scrollIntoView({ block: "nearest" });
  }, [activeId]);

  const handleKeydown = (event: KeyboardEvent) => {
    const next = getNextIndex(event.key, activeIndex, items.length);
    if (!activeItem || (next === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (next === undefined) select(activeItem);
    else setActiveIndex(next);
  };
  const renderOption = (item: Item) => (
    // biome-ignore lint/a11y: the focus stays in the search box, which handles the keys.
    <div
      id={`${id}-${item.index}`}
      role="option"
      class="mmtc-item"
      aria-selected={item === activeItem}
      aria-description={item.description}
      data-group={isSearching ? item.group : undefined}
      onClick={() => select(item)}
    >
      <ItemText item={item} />
    </div>
  );
  return (
    <>
      <input
        type="text"
        role="combobox"
        aria-label={node.label}
        aria-expanded={items.length > 0}
        aria-controls={id}
        aria-activedescendant={activeId}
        aria-autocomplete="list"
        autocomplete="off"
        placeholder="Try: league, publication bias, NNT"
        value={query}
        onInput={(event) => {
          setQuery(event.currentTarget.value);
          setActiveIndex(0);
        }}
        onKeyDown={handleKeydown}
      />
      <div id={id} role="listbox" class="mmtc-items" aria-label="Views" hidden={!items.length}>
        {[...groups].map(([group, members]) => (
          <div role="group" aria-label={group || "Matches"}>
            {group && (
              <div class="mmtc-item-group" aria-hidden="true">
                {group}
              </div>
            )}
            {members.map(renderOption)}
          </div>
        ))}
      </div>
      {!items.length && <p role="status">No view matches. Empty the box to list them all.</p>}
    </>
  );
}

function Search({ node }: NodeProps<"menu">) {
  const host = useHost();
  return (
    <Popover
      node={node}
      content={[<Icon name="search" />, <span> {node.label}</span>]}
      buttonAttributes={{
        class: "mmtc-button mmtc-search-button",
        "data-id": node.id,
        "aria-label": node.label,
        "aria-keyshortcuts": "/",
      }}
    >
      {(close) => (
        <SearchForm
          node={node}
          select={({ label }) => {
            close();
            host.sendEvent(node.id, label);
          }}
        />
      )}
    </Popover>
  );
}

/** Returns the first items that fit in `width` pixels, and always the selected one. */
function selectBarItems(items: Item[], selected: Item, width: number, measure: Measure): Item[] {
  const measureBar = (shown: Item[]) =>
    shown.reduce(
      (sum, { label }) => sum + measure(label) + BAR_BUTTON_PADDING,
      shown.length < items.length ? MORE_BUTTON_WIDTH : 0,
    );
  for (let count = Math.min(items.length, MAX_BAR_BUTTON_COUNT); count > 1; count--) {
    const shown = items.slice(0, count);
    if (!shown.includes(selected)) shown[count - 1] = selected;
    if (measureBar(shown) <= width) return shown;
  }
  return [selected];
}

function ViewBar({ node }: NodeProps<"menu">) {
  const [selectedIndex, setValue] = useValue<number>(node);
  const bar = useRef<HTMLDivElement>(null);
  const width = useElementSize(bar)?.[0] ?? 0;
  const measure = useMemo(() => createMeasure(bar.current, BAR_FONT_SIZE), [width]);
  const items = useItems(node);
  const selected = items[selectedIndex] ?? items[node.value];
  const shown = selectBarItems(items, selected, width, measure);
  return (
    <div ref={bar} class="mmtc-view-bar" role="group" aria-label={node.label} data-id={node.id}>
      {shown.map((item) => (
        <button
          key={item.label}
          type="button"
          aria-current={item === selected}
          data-help={item.description}
          title={item.description}
          onClick={() => setValue(item.index, item.label)}
        >
          {item.label}
        </button>
      ))}
      {shown.length < items.length && (
        <Popover
          key="more"
          node={node}
          content={["More", <Icon name="caret" />]}
          buttonAttributes={{ "aria-haspopup": "menu" }}
        >
          {(close) => (
            <ItemList
              node={node}
              selected={selected.index}
              select={(item) => {
                close();
                setValue(item.index, item.label);
              }}
            />
          )}
        </Popover>
      )}
    </div>
  );
}

const COMPONENTS = { dropdown: Dropdown, search: Search, bar: ViewBar };

export function Menu({ node }: NodeProps<"menu">) {
  const Component = COMPONENTS[node.style];
  return <Component node={node} />;
}
