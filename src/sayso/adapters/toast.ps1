# Shows a toast on Windows. The statements are joined by semicolons, so each line must be one.
# Windows shows toasts only for a registered application, so this one borrows PowerShell's id.
$m = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$x = $m::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02)
$t = @($x.GetElementsByTagName('text'))
[void]$t[0].AppendChild($x.CreateTextNode([string]$env:TOAST_TITLE))
[void]$t[1].AppendChild($x.CreateTextNode([string]$env:TOAST_BODY))
if ($env:TOAST_URL) { $x.DocumentElement.SetAttribute('activationType', 'protocol')
$x.DocumentElement.SetAttribute('launch', [string]$env:TOAST_URL) }
$id = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$m::CreateToastNotifier($id).Show([Windows.UI.Notifications.ToastNotification]::new($x))
