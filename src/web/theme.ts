const KEY = 'turnmark.theme';
const THEMES = ['auto', 'light', 'dark'];

/** The button steps through following the system, light and dark. */
export function startTheme(button: HTMLElement): void {
  let theme = localStorage.getItem(KEY) ?? 'auto';
  const apply = (): void => {
    document.documentElement.dataset.theme = theme;
    button.textContent = `Theme: ${theme}`;
  };
  button.addEventListener('click', () => {
    theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]!;
    localStorage.setItem(KEY, theme);
    apply();
  });
  apply();
}
