// The parser is used for its tokens alone. Each becomes an element from a fixed list, and no HTML is ever made.
import MarkdownIt, { type Token } from 'markdown-it';
import { h } from 'preact';
import type { Child } from '../page.ts';

// Reference links are disabled, because the parser would hide their definitions.
const parser = new MarkdownIt({ html: false }).disable('reference');
// No address is ever followed, so each is shown as it was written.
parser.normalizeLink = parser.normalizeLinkText = (address) => address;
parser.validateLink = () => true;

const BLOCKS = new Set(['p', 'ul', 'li', 'blockquote', 'th', 'td']);
const OTHERS = new Set(['em', 'strong', 's', 'thead', 'tbody', 'tr']);

type TextOf = (piece: string) => Child;

/** A link or a picture is shown with its address, and is neither clickable nor loaded. */
function address(token: Token, textOf: TextOf): Child {
  const parts = [token.attrGet('href') ?? token.attrGet('src'), token.attrGet('title')].filter(Boolean);
  return <span class="address"> ({textOf(parts.join(' '))})</span>;
}

function container(opening: Token, children: Child[], textOf: TextOf): Child {
  const { tag, hidden, markup } = opening;
  if (hidden) return children;
  if (tag === 'a') return markup === 'autolink' ? children : [<u>{children}</u>, address(opening, textOf)];
  if (tag === 'ol')
    return (
      <ol dir="auto" start={Number(opening.attrGet('start') ?? 1)}>
        {children}
      </ol>
    );
  if (tag === 'table')
    return (
      <div class="wide" tabIndex={0}>
        <table>{children}</table>
      </div>
    );
  // An answer's headings are not the page's, so they stay out of its outline.
  if (/^h\d$/.test(tag))
    return (
      <p class="title" dir="auto">
        {children}
      </p>
    );
  if (BLOCKS.has(tag)) return h(tag, tag === 'li' ? {} : { dir: 'auto' }, children);
  return OTHERS.has(tag) ? h(tag, {}, children) : children;
}

function leaf(token: Token, textOf: TextOf): Child {
  switch (token.type) {
    case 'inline':
      return elementsOf(token.children ?? [], textOf);
    case 'softbreak':
    case 'hardbreak':
      return '\n';
    case 'hr':
      return <hr />;
    case 'code_inline':
      return <code>{textOf(token.content)}</code>;
    case 'fence':
    case 'code_block':
      return (
        <pre>
          {token.info.trim() && <div class="muted">{textOf(token.info)}</div>}
          {textOf(token.content)}
        </pre>
      );
    case 'image':
      return ['Picture: ', textOf(token.content), address(token, textOf)];
    default:
      return textOf(token.content);
  }
}

function elementsOf(tokens: Token[], textOf: TextOf): Child[] {
  const open: { opening?: Token; children: Child[] }[] = [{ children: [] }];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ opening: token, children: [] });
      continue;
    }
    const closed = token.nesting === -1 ? open.pop() : undefined;
    open.at(-1)!.children.push(closed ? container(closed.opening!, closed.children, textOf) : leaf(token, textOf));
  }
  return open[0]!.children;
}

export function renderMarkdown(source: string, textOf: TextOf): Child {
  return elementsOf(parser.parse(source, {}), textOf);
}
